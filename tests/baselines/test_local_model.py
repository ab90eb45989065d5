"""Tiny random models with a real tokenizer; the reference is `generate` in transformers, one prompt at a time."""

import json
import platform
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.mock_server import tool_calls

from asynctool_env.baselines.agent import make_env
from asynctool_env.baselines.agent import play as play_episode
from asynctool_env.baselines.catalogue import agent_factory
from asynctool_env.baselines.models import ContextOverflow, LocalModel, local
from asynctool_env.baselines.models.batching import Batcher
from asynctool_env.baselines.models.settings import Settings
from asynctool_env.baselines.models.templates import ChatTemplate
from asynctool_env.core.actions import Unreadable
from asynctool_env.core.errors import InputError
from asynctool_env.suites.episodes import Episodes

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object", "properties": {}}}}]
TOOL_TEMPLATE = (Path(__file__).parents[2] / "asynctool_env/integrations/tool_template.jinja").read_text()
# Large weights make each token depend on the whole context, so that a wrong mask or position shows.
SHAPE = {
    "vocab_size": 49152,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 400,
    "initializer_range": 0.7,
}
ARCHITECTURES = {
    "llama": {},
    "mistral": {"sliding_window": 20},
    "lfm2": {"layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False},  # has a recurrent layer
}


@pytest.fixture(scope="module")
def tokenizer():
    try:
        return transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    except OSError:
        pytest.skip("the SmolLM2 tokenizer cannot be downloaded")


@pytest.fixture(scope="module")
def save(tokenizer, tmp_path_factory):
    def save_model(architecture, stop_every=49152):
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(architecture, **SHAPE, **ARCHITECTURES[architecture])
        network = transformers.AutoModelForCausalLM.from_config(config).eval()
        # If many tokens stop a reply, the rows of a batch end at different times.
        network.generation_config.eos_token_id = list(range(2, 49152, stop_every))
        folder = tmp_path_factory.mktemp(architecture)
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return network, folder

    return save_model


@pytest.fixture(scope="module")
def folder(save):
    return save("llama")[1]


def load(folder, **settings):
    return LocalModel(str(folder), Settings(**settings))


def say(text):
    return {"role": "user", "content": text}


def play(model, player, turns=2):
    messages, played = [say(f"Player {player}: " + "go on " * player)], []
    for turn in range(turns):
        played.append((list(messages), model.complete(messages, seed=player)))
        messages += [played[-1][1].message, say(f"Turn {turn}")]
    return played


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_batched_and_cached_replies_equal_plain_generation(architecture, save, tokenizer, monkeypatch):
    monkeypatch.setattr("asynctool_env.integrations.decoding._SPARE_TOKENS", 3)
    network, folder = save(architecture, stop_every=12)
    monkeypatch.setattr(local, "BATCH_SIZE", 4)
    model = load(folder, max_tokens=10, device="cpu")
    with ThreadPoolExecutor(5) as pool:
        played = [turn for turns in pool.map(lambda player: play(model, player), range(5)) for turn in turns]
    for messages, reply in played:
        inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        tokens = network.generate(**inputs, max_new_tokens=10, do_sample=False, pad_token_id=2)[0].tolist()
        tokens = tokens[reply.prompt_tokens :]
        assert reply.prompt_tokens == inputs["input_ids"].shape[1]
        assert (reply.completion_tokens, reply.cut_off) == (len(tokens), tokens[-1] % 12 != 2)
        assert reply.message["content"] == tokenizer.decode(tokens if reply.cut_off else tokens[:-1])
    if architecture != "lfm2":  # otherwise the comparison above would not have tried batching and reuse
        assert len({reply.completion_tokens for _, reply in played}) > 2
        assert any(reply.cached_tokens for _, reply in played)


def test_a_turn_reuses_the_last_one_unless_there_is_no_room(folder, monkeypatch):
    (_, first), (_, second) = play(load(folder, max_tokens=4), 1)
    assert first.cached_tokens == 0
    assert second.cached_tokens >= first.prompt_tokens
    monkeypatch.setattr(local, "CACHE_BYTES", 100)
    assert play(load(folder, max_tokens=4), 1)[1][1].cached_tokens == 0


def test_a_seed_fixes_a_sample_whoever_shares_the_batch(folder):
    model = load(folder, temperature=1.0, max_tokens=6)

    def sample(seed):
        return model.complete([say("Hi")], seed=seed).message["content"]

    alone = [sample(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sample, range(4))) == alone
    assert len(set(alone)) == 4


def test_a_schema_makes_even_a_random_model_write_valid_json(folder):
    pytest.importorskip("llguidance")
    model = load(folder, max_tokens=60, temperature=1.0)
    properties = {"option": {"enum": [1, 2, 3]}}
    schema = {"type": "object", "properties": properties, "required": ["option"], "additionalProperties": False}
    reply = model.complete([say("Choose")], schema=schema, seed=0)
    assert json.loads(reply.message["content"])["option"] in (1, 2, 3)
    assert not reply.cut_off
    with pytest.raises(InputError, match="schema"):
        model.complete([say("Choose")], schema={"type": "nothing"})


def test_tools_are_refused_by_a_template_that_drops_them_and_overflow_is_told(folder):
    model = load(folder, max_tokens=1)
    with pytest.raises(InputError, match="drops tools: use protocol text"):
        model.complete([say("Add")], TOOLS)
    with pytest.raises(ContextOverflow, match="takes 400"):
        model.complete([say("word " * 400)])


def test_templates_get_arguments_once_encoded_and_turns_as_they_demand(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.chat_template = TOOL_TEMPLATE
    text = ChatTemplate(tokenizer, "tiny").render([say("Add"), tool_calls(("add", {"a": 1}))], TOOLS)
    assert '{"name": "add", "arguments": {"a": 1}}' in text
    tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role != loop.cycle('user', 'assistant') %}{{ raise_exception('Take turns') }}"
        "{% endif %}[{{ m.content }}]{% endfor %}"
    )
    messages = [{"role": "system", "content": "Rules"}, say("A"), say("\ud83d")]
    assert ChatTemplate(tokenizer, "tiny").render(messages, None) == "[Rules\n\nA\n\n\ufffd]"


def test_agents_that_differ_in_precision_do_not_share_a_model(folder):
    from asynctool_env.baselines.llm.factory import load_model

    models = [load_model("hf", str(folder), Settings(dtype=dtype, max_tokens=2)) for dtype in (None, "bfloat16")]
    assert models[0] is not models[1]
    assert [local._load(str(folder), model.settings)[1].dtype for model in models] == [torch.float32, torch.bfloat16]
    assert models[1].complete([{"role": "user", "content": "Hello"}]).completion_tokens == 2


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is glibc that keeps a heap for each thread")
def test_loading_a_model_returns_the_memory_that_an_earlier_thread_freed(folder):
    process = pytest.importorskip("psutil").Process()

    def leave_holes():
        """Fill 400 MB, and keep one block in a hundred, so that the heap cannot simply shrink."""
        return [b"x" * size for size in [100_000] * 4000][::100]

    load(folder)  # the first load imports much
    with ThreadPoolExecutor(1) as thread:
        kept = thread.submit(leave_holes)
    before = process.memory_info().rss
    load(folder)
    assert len(kept.result()) == 40
    assert process.memory_info().rss < before - 200e6


def test_pickled_weights_and_remote_code_are_refused(save, tmp_path):
    network, folder = save("llama")
    (folder / "model.safetensors").unlink()
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        load(folder)
    auto_map = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": auto_map}))
    (tmp_path / "custom.py").write_text("raise SystemExit('the code ran')")
    with pytest.raises(InputError, match="custom code"):
        load(tmp_path)


def test_waiting_threads_share_a_batch_and_its_error_and_the_next_batch_still_runs():
    batches, started, release = [], threading.Event(), threading.Event()

    def run(jobs):
        started.set()
        release.wait()
        batches.append(sorted(jobs))
        if len(jobs) > 1:
            raise MemoryError

    batcher = Batcher(run, size=8)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(batcher.submit, 0)
        started.wait()
        others = [pool.submit(batcher.submit, job) for job in (1, 2, 3)]
        while batcher._waiting.qsize() < 3:
            time.sleep(0.001)
        release.set()
    batcher.submit(4)
    assert batches == [[0], [1, 2, 3], [4]]
    assert [type(done.exception()) for done in (first, *others)] == [type(None), *[MemoryError] * 3]


def test_an_hf_agent_s_constrained_picks_are_always_on_the_menu(tokenizer, tmp_path):
    config = transformers.AutoConfig.for_model("llama", **SHAPE | {"max_position_embeddings": 2000})
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    agent = agent_factory(f"hf:{tmp_path}?mode=menu&constrained", max_tokens=16)()
    assert agent_factory(f"hf:{tmp_path}", max_tokens=16)().model is agent.model
    env = make_env(agent, Episodes("tiny"))
    assert play_episode(agent, env, 0)["is_success"]
    assert not any(type(action) is Unreadable for _, action in env.engine.actions)
    with pytest.raises(InputError, match="drops tools"):
        agent_factory(f"hf:{tmp_path}?protocol=native", max_tokens=16)
