#!/usr/bin/env bash
# SmolLM2-360M-Instruct behind llama.cpp, beside the built-in agents. Writes baselines/results/small_model_*.json.
#
#     baselines/small_model.sh SERVER_FOLDER RUNS_FOLDER [RUN...]
#
# A RUN is free-L, menu-L, hybrid-L or rules-L for a latency L of 0 or 1, or hints-none or hints-start; by default all.
# Running it again resumes. It needs what serve_small_model.sh needs, and curl. SPLIT=train and EPISODES=N try out a
# prompt, and store no result.
set -euo pipefail

[ $# -ge 2 ] || { echo "small_model.sh: give a folder for the server and one for the runs" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
server_folder=$1 runs=$2
shift 2
[ $# -gt 0 ] || set -- {menu,hybrid,free,rules}-{1,0} hints-{none,start}
python=${PYTHON:-python} split=${SPLIT:-test} episodes=${EPISODES:-50} port=${PORT:-8080}
url=http://127.0.0.1:$port
scratch=$(mktemp -d)
server=
# A server with requests in hand ignores a plain kill until they are done.
trap '[ -z "$server" ] || kill -9 "$server"; rm -r "$scratch"' EXIT
mkdir -p "$runs"

declare -A agents=(
    [free]='llm:smol?protocol=text&demonstration=tiny&max_tokens=40&max_turns=8'
    [menu]='llm:smol?mode=menu&demonstration=tiny&max_tokens=2'
    [hybrid]='llm:smol?mode=hybrid&constrained&demonstration=tiny&max_tokens=200&replans=0&max_turns=2'
    [hints]='llm:smol?constrained&max_tokens=56&max_turns=8'
)

start_server() {
    [ -z "$server" ] || return 0
    if curl -s "$url/health" >/dev/null; then echo "small_model.sh: port $port is taken: set PORT" >&2; exit 2; fi
    # With many slots, each adds only a few tokens at a time, and for those the CPU's flash attention is slow.
    PORT=$port SLOTS=$episodes CONTEXT=2048 "$here/serve_small_model.sh" "$server_folder" \
        --flash-attn off --cache-ram 0 --slot-save-path "$scratch" >"$runs/server.log" 2>&1 &
    server=$!
    until curl -sf "$url/health" >/dev/null; do
        kill -0 "$server" 2>/dev/null || { server=; tail -3 "$runs/server.log" >&2; exit 2; }
        sleep 1
    done
}

evaluate() { "$python" -m asynctool_env eval --base-url "$url/v1" --timeout 7200 "$@"; }

# Read the prompt's constant start once, and copy it to every slot. Otherwise each slot would read it for itself.
share_prefix() {
    evaluate "$@" --split train --episodes 1 --extra-body '{"id_slot": 0, "max_tokens": 1}' \
        --out "$(mktemp -d -p "$scratch")" >/dev/null 2>&1
    local slot action=save
    for ((slot = 0; slot < episodes; slot++)); do
        curl -sf "$url/slots/$slot?action=$action" --json '{"filename": "prefix"}' >/dev/null
        action=restore
    done
}

for run in "$@"; do
    kind=${run%-*} value=${run#*-} count=$episodes
    suite=(--suite tiny --latency "$value")
    if [ "$kind" = hints ]; then
        suite=(--suite unreliable --hints "$value") count=$((episodes < 10 ? episodes : 10))  # two of each hazard type
    fi
    if [ "$kind" = rules ]; then
        players=(--agent={random,sequential,round-robin,critical-path,weighted-shortest,learned,oracle})
    else
        start_server
        players=(--agent "${agents[$kind]}" --concurrency "$count")
        [ "$kind" = hints ] || share_prefix "${suite[@]}" --agent "${agents[$kind]}&max_turns=1"
    fi
    evaluate "${suite[@]}" "${players[@]}" --split "$split" --episodes "$count" --out "$runs/$run" --json \
        >"$scratch/summary.json"
    cat "$scratch/summary.json"
    [ "$split" != test ] || cp "$scratch/summary.json" "$here/results/small_model_${run/-/_}.json"
done
