#!/bin/bash
# One process for each GPU. Submit it again to resume, on these or on other resources.
# SIGUSR1 makes it save and stop two minutes before the time limit.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120

COORDINATOR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1):$((20000 + SLURM_JOB_ID % 10000))
export COORDINATOR

# The quotes leave SLURM_PROCID to each task. Further flags of this script go to the command.
srun --kill-on-bad-exit bash -c 'exec lqcd-gan generate \
  --coordinator="$COORDINATOR" --processes="$SLURM_NTASKS" --rank="$SLURM_PROCID" \
  --lattice=32x32x32x32 --beta=6.2 --configs=4000 --out=runs/b6.2 "$@"' lqcd-gan "$@"
