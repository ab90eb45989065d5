#!/bin/sh
# Trains the weights of the agent `learned` and puts them in the package. Run it from the repository's root.
# A run that was stopped is resumed.
set -eu
weights=asynctool_env/baselines/learned/weights

asynctool train --suite contended --device cpu --out runs/shipped-contended
cp runs/shipped-contended/policy.npz $weights/contended.npz
cp runs/shipped-contended/curve.csv baselines/results/learned_contended_curve.csv

asynctool train --suite live --device cpu --out runs/shipped-live --start $weights/contended.npz
cp runs/shipped-live/policy.npz $weights/live.npz
cp runs/shipped-live/curve.csv baselines/results/learned_live_curve.csv
