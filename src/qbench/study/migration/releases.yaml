# What format 1 meant. Never edit an entry.

# Release 31bdf96 put a hash of its code into each key, in the place where versions stand now. The
# hash depended on the version of Python. These hashes stand for version 1 of each step and
# estimator. `train` is the hash for an estimator from outside qbench.
code:
  python3.11:
    preprocess: "b10212d81e28a5c2"
    split: "aee8ec1c7dcfae56"
    train: "45cfbe978f6d39ed"
    DMKDC: "fe43d466bc138590"
    KQM: "20a159872dff6b43"
    QMC: "b1dea132561e454a"
    QMCD: "4c6d7d2a27ab4aaf"
    QMCSGD: "fb90813ed1fb3082"
    ExactQMC: "5933553470f4eea6"
    C45: "4ff8e6a94dc6a259"
    MLP: "23fa9bfac6c434bf"
    SVM: "a7f20c72bb6f7b89"
    DecisionTree: "c6779185071faf89"
    RandomForest: "183597397c2604fe"
    LeNet5: "cc101893a656cc62"
    LeNet5QMDM: "cc101893a656cc62"
  python3.12:
    preprocess: "6e0b61b88d5a2591"
    split: "16276fbbfb06e9d6"
    train: "c8d881a0c13b3afd"
    DMKDC: "e86e3e4f87513494"
    KQM: "a1a7f991dacd8098"
    QMC: "a9891ed26bd535c7"
    QMCD: "cbdcb8e73802d1cf"
    QMCSGD: "321204c63a9be1cf"
    ExactQMC: "5fd3f1b1229a32ee"
    C45: "ad6ed49e08634d21"
    MLP: "9eedb2e9de50e275"
    SVM: "179d0e99d275362a"
    DecisionTree: "46f7923531d65e66"
    RandomForest: "668e756b61e83de4"
    LeNet5: "74d093aa25948c47"
    LeNet5QMDM: "74d093aa25948c47"
  python3.13 and 3.14:
    preprocess: "e9c8ecbf803e5edc"
    split: "155c75e995f39750"
    train: "eed345898dae0c05"
    DMKDC: "48a6e0b735935eeb"
    KQM: "52ec1c6cdf8d056c"
    QMC: "4f5da846238f7387"
    QMCD: "ec07210f516b92e3"
    QMCSGD: "ef9c1c2c520b0776"
    ExactQMC: "3aad82a4177d17c2"
    C45: "ed74e05447c39670"
    MLP: "d21f31e9634556e8"
    SVM: "323b79f4e4ae8ecc"
    DecisionTree: "16aa6655ea831e1f"
    RandomForest: "9ba0a1dc5efe80c8"
    LeNet5: "93b9353a1fd62b87"
    LeNet5QMDM: "93b9353a1fd62b87"

# Arguments whose default has changed. A stored plan or model that does not state one means `then`.
defaults:
  qbench.quantum.QMCD: &training
    then: &unstable {schedule: constant, warmup: 0, max_gradient_norm: null}
    now: &stable {schedule: cosine, warmup: 0.4, max_gradient_norm: 1}
  qbench.quantum.KQM: *training
  qbench.quantum.DMKDC: *training
  qbench.quantum.QMCSGD:
    then: {<<: *unstable, relative_steps: false}
    now: {<<: *stable, relative_steps: true}

# Import paths that have moved.
moved:
  qbench.ensemble.GreedyEnsemble: qbench.estimator.ensemble.GreedyEnsemble

# The fields that a key held even at their default.
keyed:
  Source: [format, path, bundled, download, target, classes, reading, drop, keep, group, categorical,
           levels, drop_incomplete]
  Download: [checksum, labels_in]
  Reading: [separator, decimal, encoding, header, sheet, missing]
  UsedProtocol: [outer_folds, inner_folds, holdout_above, test_size, validation_size]
  Encoding: [categories]
  Recipe: [params, space, refit, backbone, max_train_rows, skip_above_rows, threads]
  Dimension: [log, points, choice, int, float]
  Calibrator: [params]
