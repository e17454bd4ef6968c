# snakemake --profile profiles/cluster-generic
# A template for any scheduler, filled in for sbatch. Change the three commands and the partitions.
executor: cluster-generic
jobs: 100 # in the queue at once
local-cores: 2 # downloads, splits and MLflow stay on the submitting host
retries: 2 # the second attempt asks for twice the memory and time, the third for three times
latency-wait: 60 # seconds for a job's files to show on a shared file system

# It must print the job's id, or else the reason for a refusal: Snakemake passes on only standard
# output. "$0" is the job script, and `runtime` is in minutes.
cluster-generic-submit-cmd: >-
  sh -c 'sbatch --parsable --job-name={rule} --output=.snakemake/job-%j.out
  --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime} {resources.where}
  "$0" 2>"$0.err" || (cat "$0.err"; exit 1)'
# Without it, Snakemake would wait forever for a job that the scheduler has killed.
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
  embed: *gpu_jobs
  shift_gpu: *gpu_jobs
