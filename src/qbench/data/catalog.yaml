# Built-in data sets. Each is an entry like those a study may write (docs/data.md).
adult:
  title: Adult
  credit: Becker and Kohavi (1996), UCI Machine Learning Repository, CC BY 4.0
  bundled: adult.csv.gz
  target: income

breast:
  title: Breast
  credit: Wolberg, Mangasarian, Street and Street (1993), UCI Machine Learning Repository, CC BY 4.0
  bundled: breast.csv.gz
  target: diagnosis
  classes: [malignant, benign]

heart:
  title: Heart
  credit: Janosi, Steinbrunn, Pfisterer and Detrano (1989), UCI Machine Learning Repository, CC BY 4.0
  bundled: heart.csv.gz
  target: disease
  categorical: [high_fasting_sugar, exercise_angina, major_vessels]
  levels: # in the order of UCI's codes
    chest_pain: [typical angina, atypical angina, non-anginal, asymptomatic]
    resting_ecg: [normal, ST-T abnormal, hypertrophy]
    st_slope: [upsloping, flat, downsloping]
    thallium_scan: [normal, fixed defect, reversible defect]

dermatology:
  title: Dermatology
  credit: Ilter and Guvenir (1998), UCI Machine Learning Repository, CC BY 4.0
  bundled: dermatology.csv.gz
  target: disease
  classes:
    [psoriasis, seborrheic dermatitis, lichen planus, pityriasis rosea, chronic dermatitis,
     pityriasis rubra pilaris]
  categorical: # every finding is graded from 0 to 3; only the age is a measurement
    [erythema, scaling, definite_borders, itching, koebner_phenomenon, polygonal_papules,
     follicular_papules, oral_mucosa, knee_and_elbow, scalp, family_history, melanin_incontinence,
     eosinophils, pnl_infiltrate, fibrosis, exocytosis, acanthosis, hyperkeratosis, parakeratosis,
     clubbing, elongation, thinning, spongiform_pustule, munro_microabscess, focal_hypergranulosis,
     granular_layer_loss, vacuolisation, spongiosis, saw_tooth_retes, follicular_horn_plug,
     perifollicular_parakeratosis, mononuclear_infiltrate, band_like_infiltrate]

glass: &glass
  title: Glass
  credit: German (1987), UCI Machine Learning Repository, CC BY 4.0
  bundled: glass.csv.gz
  target: glass_type
  classes: [building float, building non-float, vehicle float, container, tableware, headlamp]
  drop: [id] # the file is sorted by class, so the id gives the label away

glass_with_id: # leaks its label: only for comparison with Amaya Cruz (2023)
  <<: *glass
  title: Glass with its Id
  drop: []
  keep: [id]

digits:
  title: Digits
  credit: Alpaydin and Kaynak (1998), UCI Machine Learning Repository, through scikit-learn
  format: digits

cifar10:
  title: CIFAR-10
  credit: Krizhevsky (2009), Learning Multiple Layers of Features from Tiny Images
  format: cifar10
  classes: [airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]
  download:
    url: https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz
    checksum: sha256:c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd
    members:
      cifar-10-batches-bin/data_batch_1.bin: md5:5dd7e06a14cb22eb9f671a540d1b7c25
      cifar-10-batches-bin/data_batch_2.bin: md5:5ea93a67294ea407fff1d09f752e9692
      cifar-10-batches-bin/data_batch_3.bin: md5:942cd6a4bcdd0dd3c604fbe906cb4421
      cifar-10-batches-bin/data_batch_4.bin: md5:ae636b3ba5c66a11e91e8cb52e771fcb
      cifar-10-batches-bin/data_batch_5.bin: md5:53f37980c15c3d472c316c40844f3f0d
      cifar-10-batches-bin/test_batch.bin: md5:803d5f7f4d78ea53de84dbe85f74fb6d
