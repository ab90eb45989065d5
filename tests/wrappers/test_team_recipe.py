"""Training a team with Stable-Baselines3."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from asynctool_env.envs import tools_team

sb3_contrib = pytest.importorskip("sb3_contrib")

RECIPE = Path(__file__).resolve().parents[2] / "wrappers" / "sb3_team.py"


@pytest.mark.parametrize("world", ["tools", "kitchen"])
def test_the_recipe_trains_plays_and_saves_a_model_that_loads(world, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("sys.argv", ["sb3_team.py", "--world", world, "--steps", "1", "--out", str(tmp_path / "team")])
    made = runpy.run_path(str(RECIPE))
    assert "test episode 0: score" in capsys.readouterr().out
    observations = made["envs"].reset()
    played = [
        model.predict(observations, action_masks=observations["action_mask"], deterministic=True)[0]
        for model in (made["model"], sb3_contrib.MaskablePPO.load(tmp_path / "team"))
    ]
    np.testing.assert_equal(*played)
    assert observations["action_mask"][np.arange(len(played[0])), played[0]].all()


def test_each_row_of_the_vector_environment_is_one_agent_of_a_team():
    from asynctool_env.integrations.sb3_team import TeamVecEnv

    settings = {"shared_reward": False, "time_limit": 30}
    envs, team = TeamVecEnv(tools_team, 2, **settings), tools_team(**settings)
    envs.seed(10)
    envs.reset()
    team.reset(seed=13)  # the second team's first agent is the fourth environment
    generator, total = np.random.default_rng(0), 0
    while team.agents:
        actions = np.array([generator.choice(np.flatnonzero(mask)) for mask in envs.env_method("action_masks")])
        rows, rewards, ended, infos = envs.step(actions)
        observations, paid, _, _, _ = team.step(dict(zip(team.agents, actions[3:], strict=True)))
        assert (rewards[3:], ended[4]) == (pytest.approx(list(paid.values())), not team.agents)
        seen = infos[4]["terminal_observation"] if ended[4] else {name: array[4] for name, array in rows.items()}
        np.testing.assert_equal(seen, observations["agent_1"])
        total += paid["agent_1"]
    assert infos[4]["episode"]["r"] == pytest.approx(total)
    np.testing.assert_equal(rows["own"][4], team.reset()[0]["agent_1"]["own"])
