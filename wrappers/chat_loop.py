"""Play episodes with any OpenAI-compatible server, in a plain chat loop with native tool calls.

python wrappers/chat_loop.py MODEL --base-url http://127.0.0.1:8080/v1
"""

import argparse
import os

import gymnasium as gym
from openai import OpenAI

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--base-url", required=True)
parser.add_argument("--suite", default="tiny")
parser.add_argument("--episodes", type=int, default=3)
arguments = parser.parse_args()

client = OpenAI(base_url=arguments.base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"), timeout=120)
env = gym.make("asynctool_env:AsyncTool/ToolsText-v0", suite=arguments.suite, split="test", protocol="native")

for episode in range(arguments.episodes):
    env.reset(options={"episode": episode})
    terminated = False
    while not terminated:  # the environment keeps the history, and no reply can make `step` raise
        response = client.chat.completions.create(model=arguments.model, messages=env.messages, tools=env.tools)
        _, _, terminated, _, info = env.step(response.choices[0].message)
    print(f"episode {episode}: score {info['score']:.4f}")
