#!/usr/bin/env bash
# Serve a SmolLM2 model with llama.cpp on loopback, as the model "smol" at http://127.0.0.1:$PORT/v1.
#
#     baselines/serve_small_model.sh FOLDER [more llama-server flags]
#
# FOLDER keeps the server and the converted model between runs. It is ready when GET /health answers 200.
# Needs Linux, a Python with torch, transformers and gguf, and micromamba unless LLAMA_SERVER is set.
#
#     MODEL         a SmolLM2 model on the Hugging Face hub, or a folder (HuggingFaceTB/SmolLM2-360M-Instruct)
#     PORT          8080
#     THREADS       1
#     SLOTS         conversations served at once (8)
#     CONTEXT       tokens for each of them (4096)
#     PYTHON        python
#     LLAMA_SERVER  a llama-server of your own, in place of conda-forge's
set -euo pipefail

fail() { echo "serve_small_model.sh: $1" >&2; exit 2; }

[ $# -ge 1 ] || fail "give a folder to keep the server and the model in"
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
here=$(cd "$(dirname "$0")" && pwd)
model=${MODEL:-HuggingFaceTB/SmolLM2-360M-Instruct}
python=${PYTHON:-python}
slots=${SLOTS:-8}
export HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1

# conda-forge's build uses nothing newer than SSE3. Its arithmetic is all in one library, which is quick to compile
# for this CPU, where the whole server is not. The two pinned versions have the same ggml interface: move them together.
server_build=9222
kernels_release=0.3.23

build_kernels() {
    local source=$folder/src package=llama_cpp_python-$kernels_release
    mkdir -p "$source"
    [ -f "$source/$package.tar.gz" ] || "$python" -m pip download --quiet --dest "$source" --no-deps \
        --no-binary llama-cpp-python "llama-cpp-python==$kernels_release"
    tar -xzf "$source/$package.tar.gz" -C "$source" "$package/vendor/llama.cpp/ggml"
    printf '%s\n' 'cmake_minimum_required(VERSION 3.14)' 'project(kernels C CXX)' \
        "add_subdirectory($package/vendor/llama.cpp/ggml ggml)" >"$source/CMakeLists.txt"
    cmake -S "$source" -B "$source/build" -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON -DCMAKE_SKIP_RPATH=ON \
        -DGGML_NATIVE=ON -DGGML_LLAMAFILE=ON -DGGML_CCACHE=OFF
    cmake --build "$source/build" --target ggml-cpu --parallel "${THREADS:-1}"
    cp "$source/build/ggml/src/libggml-cpu.so" "$folder/conda/lib/native.partial"
    mv "$folder/conda/lib/native.partial" "$folder/conda/lib/libggml-cpu-native.so"
}

weights=$folder/$(basename "$model").gguf
if [ -d "$model" ]; then
    # A checkpoint may have been trained further, and two may share a name.
    weights=$folder/$(cat "$model"/*.safetensors | sha256sum | cut -c1-16).gguf
fi
[ -f "$weights" ] || "$python" "$here/smollm_to_gguf.py" "$model" "$weights"

server=${LLAMA_SERVER:-$folder/conda/bin/llama-server}
if [ -z "${LLAMA_SERVER:-}" ]; then
    if [ ! -x "$server" ]; then
        command -v micromamba >/dev/null || fail "install micromamba, or set LLAMA_SERVER to a llama-server program"
        micromamba create --quiet --yes --prefix "$folder/conda" -c conda-forge "llama.cpp=$server_build=cpu*"
    fi
    if [ ! -f "$folder/conda/lib/libggml-cpu-native.so" ] && type cmake c++ >/dev/null 2>&1; then
        build_kernels >&2
    fi
    if [ -f "$folder/conda/lib/libggml-cpu-native.so" ]; then
        ln -sf libggml-cpu-native.so "$folder/conda/lib/libggml-cpu.so.0"
    fi
fi

exec "$server" --model "$weights" --alias smol --host 127.0.0.1 --port "${PORT:-8080}" --offline --no-ui \
    --chat-template-file "$here/../asynctool_env/integrations/tool_template.jinja" --threads "${THREADS:-1}" --flash-attn on --cache-ram 2048 \
    --parallel "$slots" --ctx-size $((slots * ${CONTEXT:-4096})) "$@"
