# TabArena v0.1 (Erickson et al., 2025). The errors are those of split 0, "TabArena-Lite".
scores:
  url: https://raw.githubusercontent.com/autogluon/tabarena/29bdbf9c16e8d7363a365ab619c5ba0311691dc7/packages/tabflow_slurm/experiments/eval_output/example_tabarena_v0pt1_local/subsets/lite/
  members:
    tabarena/results_per_split.csv: sha256:1f6c9a570c74d1b216cc83c1361edb28165f37d0c5e75afabfee5c4f2107e301

# Each table's rows, as OpenML states them.
rows:
  blood-transfusion-service-center: 748
  diabetes: 768
  anneal: 898
  credit-g: 1000
  maternal_health_risk: 1014
  qsar-biodeg: 1054
  website_phishing: 1353
  Fitness_Club: 1500
  MIC: 1699
  Is-this-a-good-customer: 1723
  Marketing_Campaign: 2240
  hazelnut-spread-contaminant-detection: 2400
  seismic-bumps: 2584
  splice: 3190
  Bioresponse: 3751
  hiva_agnostic: 3845
  students_dropout_and_academic_success: 4424
  churn: 5000
  polish_companies_bankruptcy: 5910
  taiwanese_bankruptcy_prediction: 6819
  NATICUSdroid: 7491
  coil2000_insurance_policies: 9822
  Bank_Customer_Churn: 10000
  heloc: 10459
  jm1: 10885
  E-CommereShippingData: 10999
  online_shoppers_intention: 12330
  in_vehicle_coupon_recommendation: 12684
  HR_Analytics_Job_Change_of_Data_Scientists: 19158
  credit_card_clients_default: 30000
  Amazon_employee_access: 32769
  bank-marketing: 45211
  kddcup09_appetency: 50000
  Diabetes130US: 71518
  APSFailure: 76000
  SDSS17: 78053
  customer_satisfaction_in_airline: 129880
  GiveMeSomeCredit: 150000
