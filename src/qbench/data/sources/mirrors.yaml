# Other places for a `url` of catalog.yaml, in the order in which they are tried. A mirror is an
# archive or a folder, like a `url`. Its files must have the checksums in `members`.
# Kept apart from the catalog, whose entries are part of the keys: a new mirror must retrain nothing.
# These addresses are as other public projects give them, and are untested.
https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz:
  # Apache MXNet
  - https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/gluon/dataset/cifar10/cifar-10-binary.tar.gz
  # MindSpore
  - https://mindspore-website.obs.cn-north-4.myhuaweicloud.com/notebook/datasets/cifar-10-binary.tar.gz

https://storage.googleapis.com/tensorflow/tf-keras-datasets/:
  # Zalando Research
  - https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/

# UCI's newer addresses. The host is the same, so they help only if the older ones are removed.
https://archive.ics.uci.edu/ml/machine-learning-databases/ionosphere/:
  - https://archive.ics.uci.edu/static/public/52/ionosphere.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/statlog/vehicle/:
  - https://archive.ics.uci.edu/static/public/149/statlog+vehicle+silhouettes.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/statlog/segment/:
  - https://archive.ics.uci.edu/static/public/147/statlog+image+segmentation.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/optdigits/:
  - https://archive.ics.uci.edu/static/public/80/optical+recognition+of+handwritten+digits.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/statlog/satimage/:
  - https://archive.ics.uci.edu/static/public/146/statlog+landsat+satellite.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/wine-quality/:
  - https://archive.ics.uci.edu/static/public/186/wine+quality.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/tic-mld/:
  - https://archive.ics.uci.edu/static/public/125/insurance+company+benchmark+coil+2000.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/pendigits/:
  - https://archive.ics.uci.edu/static/public/81/pen+based+recognition+of+handwritten+digits.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/letter-recognition/:
  - https://archive.ics.uci.edu/static/public/59/letter+recognition.zip
https://archive.ics.uci.edu/ml/machine-learning-databases/statlog/shuttle/:
  - https://archive.ics.uci.edu/static/public/148/statlog+shuttle.zip
