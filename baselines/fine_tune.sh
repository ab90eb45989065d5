#!/usr/bin/env bash
# The runs of docs/fine-tuning.md, from the repository's root. The model stays in runs/smol, and the figures go to
# baselines/results/fine_tuning/. Running it again resumes.
#
#     baselines/fine_tune.sh [STAGE...]      by default all: sft tiny unseen untuned grpo
set -euo pipefail

[ $# -gt 0 ] || set -- sft tiny unseen untuned grpo
python=${PYTHON:-python} base=HuggingFaceTB/SmolLM2-135M-Instruct results=baselines/results/fine_tuning
limits='max_tokens=96&max_turns=16'
mkdir -p $results

train() { "$python" -m asynctool_env train --model $base --suite tiny --mix tiny-varied --out runs/smol "$@"; }

measure() {
    local name=$1
    shift
    "$python" -m asynctool_env eval "$@" --agent sequential --agent oracle --concurrency 16 --out "runs/smol-$name" \
        >/dev/null
    "$python" baselines/against_sequential.py "runs/smol-$name" "fine_tuning/$name"
}

for stage in "$@"; do
    case $stage in
        sft) train && cp runs/smol/sft-curve.jsonl $results ;;
        tiny) measure tiny --suite tiny --agent "hf:runs/smol/sft?$limits" ;;
        unseen) measure unseen --suite tiny-unseen --episodes 60 --agent "hf:runs/smol/sft?$limits" ;;
        untuned) measure untuned --suite tiny --episodes 50 --agent "hf:$base?demonstration=tiny&max_tokens=40&max_turns=8" ;;
        grpo) train --grpo-steps 8 && cp runs/smol/grpo-curve.jsonl $results ;;
        *) echo "fine_tune.sh: unknown stage $stage" >&2; exit 2 ;;
    esac
done
