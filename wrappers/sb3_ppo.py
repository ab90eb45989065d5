"""Stock MaskablePPO on the policy view: python wrappers/sb3_ppo.py [STEPS] [--subprocesses]

It saves ppo.zip, which `asynctool eval --suite tiny --agent learned:ppo.zip` plays.
"""

import sys

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

if __name__ == "__main__":
    steps = int(next((word for word in sys.argv[1:] if word.isdigit()), 20_000))
    kind = SubprocVecEnv if "--subprocesses" in sys.argv else DummyVecEnv
    # With the package's name in front, a worker process finds the id too.
    env = make_vec_env("asynctool_env:AsyncTool/ToolsPolicy-v0", 2, 0, env_kwargs={"suite": "tiny"}, vec_env_cls=kind)
    model = MaskablePPO("MultiInputPolicy", env, n_steps=128, gamma=1.0, seed=0).learn(steps)
    model.save("ppo")
    mean_return, _ = evaluate_policy(model, env, n_eval_episodes=20)  # the maskable one; SB3's own ignores masks
    print(f"score {1 + mean_return:.3f}")
    env.close()
