"""Play episodes that `asynctool serve` hosts. This side needs openenv and openai, and not asynctool-env.

python wrappers/openenv_client.py MODEL --base-url http://127.0.0.1:8080/v1 --env-url http://127.0.0.1:8000
"""

import argparse
import os

from openai import OpenAI
from openenv import GenericEnvClient

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--base-url", required=True)
parser.add_argument("--env-url", default="http://127.0.0.1:8000")
parser.add_argument("--suite", default="tiny")
parser.add_argument("--episodes", type=int, default=3)
arguments = parser.parse_args()

model = OpenAI(base_url=arguments.base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"), timeout=120)
token = os.environ.get("ASYNCTOOL_SERVE_TOKEN")
headers = {"Authorization": f"Bearer {token}"} if token else None

with GenericEnvClient(arguments.env_url, headers=headers).sync() as env:
    for episode in range(arguments.episodes):
        result = env.reset(suite=arguments.suite, split="test", episode=episode)
        messages = []
        while not result.done:
            messages += result.observation["messages"]
            response = model.chat.completions.create(model=arguments.model, messages=messages)
            result = env.step({"reply": response.choices[0].message.content})
        print(f"episode {episode}: score {result.reward:.4f}")
