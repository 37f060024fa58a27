#!/bin/bash
# Shares one moecheck verify among the tasks of a Slurm job, and merges what they found:
#
#   sbatch --ntasks 8 --ntasks-per-node 1 verify.sbatch MODEL STORE --require verify
#
# The arguments are verify's, without --out and --part. The verdict goes to MOECHECK_OUT/job-ID
# (default: moecheck-results), which every node must see, and the job fails if merge or a task does.
# MOECHECK names the program, if it is not on the PATH.
#SBATCH --job-name moecheck-verify
#SBATCH --output moecheck-%j.log
set -euo pipefail

moecheck=${MOECHECK:-moecheck}
job=${SLURM_JOB_ID:?submit this script with sbatch}
out=${MOECHECK_OUT:-moecheck-results}/job-$job

if [[ -n ${SLURM_ARRAY_TASK_ID-} ]]; then
	echo "This script runs its parts as tasks: give sbatch --ntasks, and no --array." >&2
	exit 2
fi
# A job that is requeued keeps its id, and must not merge the parts of its first attempt.
if ((${SLURM_RESTART_COUNT:-0} > 0)); then
	out+=-attempt-$((SLURM_RESTART_COUNT + 1))
fi

# One part's failure must not stop the others, and merge says what it was. Slurm 22.05 does not
# pass --cpus-per-task on to srun.
status=0
srun --label --kill-on-bad-exit=0 --wait=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
	"$moecheck" verify --part auto --out "$out/parts" "$@" || status=$?
"$moecheck" merge "$out/parts" --job "$job" --out "$out"
exit "$status"
