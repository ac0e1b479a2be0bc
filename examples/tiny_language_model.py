"""Trains a small GPT on a snapshot, on any number of CPU ranks. It needs PyTorch.

    torchrun --nproc-per-node 2 examples/tiny_language_model.py STORE [--steps 200] [--checkpoint FILE]

Stop it and start it again with the same checkpoint and number of ranks, and it ends with the same weights.
"""

import argparse
from pathlib import Path

import torch
from torch import distributed, nn
from torch.nn import functional
from torch.utils.data import DataLoader, DistributedSampler, Subset

from corpus_ops import Snapshot

SEQUENCE_LENGTH = 64
BATCH_SIZE = 8  # of each rank
WIDTH = 64
HEADS = 4
LAYERS = 2
LEARNING_RATE = 3e-3
STEPS_BETWEEN_CHECKPOINTS = 20


class GPT(nn.Module):
    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocab_size, WIDTH)
        self.positions = nn.Embedding(SEQUENCE_LENGTH, WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, vocab_size))

    def forward(self, input_ids: torch.Tensor, position_ids: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        # A token sees those before it in its own document.
        documents = (position_ids == 0).cumsum(dim=1)
        visible = (documents[:, :, None] == documents[:, None, :]).tril()
        hidden = self.tokens(input_ids) + self.positions(position_ids)
        for layer in self.layers:
            hidden = layer(hidden, src_mask=~visible.repeat_interleave(HEADS, dim=0))
        return functional.cross_entropy(self.head(hidden[:, :-1]).flatten(0, 1), labels[:, 1:].flatten())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store")
    parser.add_argument("--corpus")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    arguments = parser.parse_args()
    distributed.init_process_group("gloo")
    saved = torch.load(arguments.checkpoint) if arguments.checkpoint.exists() else None
    # The tag may have moved since the checkpoint, so a resumed job opens its snapshot by id.
    snapshot = Snapshot.open(arguments.store, saved["snapshot"] if saved else "latest", corpus=arguments.corpus)

    torch.manual_seed(0)
    model = GPT(snapshot.vocab_size)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE)
    if saved:
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
    done = saved["step"] if saved else 0

    losses = []
    for step, batch in enumerate(batches(snapshot, done, arguments.steps), done + 1):
        losses.append(train_step(model, optimizer, batch))
        if distributed.get_rank() == 0 and (step % STEPS_BETWEEN_CHECKPOINTS == 0 or step == arguments.steps):
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            draft = arguments.checkpoint.with_suffix(".draft")
            torch.save({"snapshot": snapshot.id, "step": step, **state}, draft)
            draft.replace(arguments.checkpoint)
            print(f"step {step:4}: loss {sum(losses) / len(losses):.2f}", flush=True)
            losses = []
    distributed.destroy_process_group()


def batches(snapshot: Snapshot, done: int, steps: int) -> DataLoader:
    """This rank's batches from step `done` on. The data set is shuffled already, so resuming is skipping indices."""
    per_step = BATCH_SIZE * distributed.get_world_size()
    epochs = steps * per_step // len(snapshot.dataset(SEQUENCE_LENGTH)) + 1
    dataset = snapshot.dataset(SEQUENCE_LENGTH, seed=0, epochs=epochs, boundaries=True)
    rest = Subset(dataset, range(done * per_step, steps * per_step))
    return DataLoader(rest, BATCH_SIZE, sampler=DistributedSampler(rest, shuffle=False), num_workers=1)


def train_step(model: GPT, optimizer: torch.optim.Optimizer, batch: dict[str, torch.Tensor]) -> float:
    optimizer.zero_grad()
    loss = model(**batch)
    loss.backward()
    for parameter in model.parameters():
        distributed.all_reduce(parameter.grad)
        parameter.grad /= distributed.get_world_size()
    optimizer.step()
    return loss.item()


if __name__ == "__main__":
    main()
