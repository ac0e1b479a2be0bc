"""`Snapshot.dataset` in PyTorch's loaders, in Hugging Face's Trainer, and in the example."""

import re
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
from torch.utils.data import DataLoader, DistributedSampler

EXAMPLE = Path(__file__).parents[2] / "examples/tiny_language_model.py"


def rows_of(batches):
    return [tuple(row) for batch in batches for row in batch["input_ids"].tolist()]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_each_sequence_once_in_each_epoch(snapshot, method):
    dataset = snapshot.dataset(64, epochs=2, mix={"web": 0.7, "code": 0.3})
    rows = rows_of(DataLoader(dataset, 16, num_workers=2, multiprocessing_context=method))
    assert rows == [tuple(item["input_ids"]) for item in dataset]
    first, second = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    assert first != second and Counter(first) == Counter(second)


def test_ranks_share_the_sequences(snapshot):
    dataset = snapshot.dataset(64)
    samplers = [DistributedSampler(dataset, 3, rank, drop_last=True) for rank in range(3)]
    rows = [row for sampler in samplers for row in rows_of(DataLoader(dataset, 16, sampler=sampler))]
    assert len(rows) == len(dataset) // 3 * 3
    assert Counter(rows) <= Counter(rows_of(DataLoader(dataset, 16)))


@pytest.mark.parametrize("boundaries", [False, True])
def test_the_trainer_learns_and_resumes_in_a_later_epoch(snapshot, tmp_path, boundaries):
    from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

    def train(checkpoint):
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
        model = LlamaForCausalLM(LlamaConfig(vocab_size=snapshot.vocab_size, use_cache=False, **sizes))
        arguments = TrainingArguments(
            tmp_path,
            num_train_epochs=3,
            learning_rate=1e-2,
            save_steps=25,
            logging_steps=10,
            dataloader_num_workers=1,
            use_cpu=True,
            report_to=[],
        )
        dataset = snapshot.dataset(64, tokens="10k", boundaries=boundaries)
        trainer = Trainer(model, arguments, train_dataset=dataset)
        trainer.train(checkpoint)
        return model.state_dict(), [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]

    weights, losses = train(None)
    assert losses[-1] < 0.9 * losses[0]
    resumed, _ = train(str(tmp_path / "checkpoint-25"))
    torch.testing.assert_close(resumed, weights, rtol=0, atol=0)


def test_the_example_learns_on_two_ranks_and_resumes_to_the_same_weights(snapshot, tmp_path):
    def train(name, steps):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        launch = "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"
        options = f"--steps={steps}", f"--checkpoint={tmp_path / name}"
        printed = subprocess.check_output([sys.executable, *launch, EXAMPLE, snapshot.summary["store"], *options])
        return [float(loss) for loss in re.findall(rb"loss (\S+)", printed)]

    steps = 20 + len(snapshot.dataset(64)) // 16  # into a second epoch
    losses = train("undisturbed.pt", steps)
    assert losses[-1] < 0.8 * losses[0]
    train("resumed.pt", 33)
    assert len(train("resumed.pt", steps)) == len(losses) - 1
    weights = [torch.load(tmp_path / name)["model"] for name in ("undisturbed.pt", "resumed.pt")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
