# snakemake --profile profiles/slurm-s3 --default-storage-prefix s3://BUCKET/FOLDER
# For a Slurm whose nodes share no disk. docs/storage.md says what to change for your cluster.
# Snakemake's Slurm plugin cannot serve here: it writes each job's output to a shared folder.
executor: cluster-generic
jobs: 100 # in the queue at once
local-cores: 2 # reading the data, the splits and MLflow stay on the submitting host
retries: 2 # the second attempt asks for twice the memory and time, the third for three times

default-storage-provider: s3
default-storage-prefix: "" # given on the command line
storage-s3-retries: 20 # a request waits about two minutes for a server that is down
shared-fs-usage: [sources] # qbench is installed at the same path on every node
jobscript: job.sh

# It must print the job's id, or else the reason for a refusal: Snakemake passes on only standard
# output. "$0" is the job script, and `runtime` is in minutes.
cluster-generic-submit-cmd: >-
  sh -c 'sbatch --parsable --job-name={rule} --chdir=/tmp --output=/tmp/qbench-%j.out --no-requeue
  --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime} {resources.where}
  "$0" 2>"$0.err" || (cat "$0.err"; exit 1)'
cluster-generic-status-cmd: status.sh
cluster-generic-cancel-cmd: scancel

# The most that one job may ask for, also on a retry. Set these to your partition's limits.
# resources:
#   mem_mb: 64000
#   runtime: 1440 # minutes
set-resource-scopes:
  runtime: local # or the cap would apply to the sum of all jobs in the queue

default-resources:
  mem_mb: 1000
  runtime: 10
  where: "'--partition=cpu'"

set-resources:
  search_gpu: &gpu_jobs
    where: "'--partition=gpu --gres=gpu:1'"
  train_gpu: *gpu_jobs
