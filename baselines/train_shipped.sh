#!/bin/sh
# Trains the weights of the agent `learned` and puts them in the package. Run it from the repository's root.
# A run that was stopped is resumed.
set -eu
weights=asynctool_env/baselines/learned/weights

asynctool train --suite contended --device cpu --out runs/shipped-contended \
    --width 96 --depth 3 --steps 30000000 --learning-rate 0.002
cp runs/shipped-contended/policy.npz $weights/contended.npz
cp runs/shipped-contended/curve.csv baselines/results/learned_contended_curve.csv

# On live the limit is noise and not capacity, so it starts from the small default network, which plays more episodes.
asynctool train --suite contended --device cpu --out runs/shipped-start
asynctool train --suite live --device cpu --out runs/shipped-live \
    --start runs/shipped-start --steps 80000000 --learning-rate 0.0015
cp runs/shipped-live/policy.npz $weights/live.npz
cp runs/shipped-live/curve.csv baselines/results/learned_live_curve.csv
