"""Rows are followed through tensors, datasets, loaders and networks."""

# ruff: noqa: E501

from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")

START = """
import torch
from torch import nn
from torch.utils.data import *
torch.manual_seed(0)
def tensors(rows, labels): return torch.tensor(rows, dtype=torch.float32), torch.LongTensor(labels)
class Rows(Dataset):
    def __init__(self, rows, labels): self.rows, self.labels = tensors(rows, labels)
    def __len__(self): return len(self.labels)
    def __getitem__(self, at): return self.rows[at], self.labels[at]
class Net(nn.Module):
    def __init__(self): super().__init__(); self.layer = nn.Linear(13, 3)
    def forward(self, rows): return self.layer(rows / 100)
net, loss_of = Net(), nn.CrossEntropyLoss()
def train(loader):
    for step, (rows, labels) in enumerate(loader):
        net.zero_grad()
        out = net(rows.to("cpu"))
        loss = loss_of(out, labels)
        loss.backward()
        right = (out.argmax(dim=1) == labels).sum().item()
        for weight in net.parameters(): weight.data -= 0.01 * weight.grad
def accuracy(loader):
    right = total = 0
    with torch.no_grad():
        for rows, labels in loader:
            _, guess = torch.max(net(rows).data, 1)
            right += guess.eq(labels.view_as(guess)).sum().item()
            total += labels.size(0)
    return 100 * right / total
def batches(data, **options): return DataLoader(data, batch_size=16, **options)
"""
TRAIN = "train(batches(Rows(A, a), shuffle=True))"
TEST = "print(accuracy(batches(Rows(B, b))))"
GATHERED = """
guesses, truth = [], []
for rows, labels in batches(Rows(B, b)):
    guesses.extend(net(rows).argmax(1).detach().numpy()); truth.extend(labels.tolist())
print(accuracy_score(truth, guesses))"""
BEST = """
best = 0
for epoch in range(4):
    train(batches(Rows(A, a)))
    score = accuracy(batches(Rows(%s)))
    if score > best: best = score
print(best)"""
SCALED = "A, B, a, b = train_test_split(scale(X), y, random_state=0)"

PROGRAMS = {
    "own dataset": ([TRAIN, TEST], []),
    "an untrained score first": ([TEST, TRAIN, TEST], []),
    "gathered predictions": ([TRAIN, GATHERED], []),
    "row by row": ([TRAIN, "guesses = []", "with torch.no_grad():\n for at, row in enumerate(tensors(B, b)[0]): guesses.append(net(row).argmax().item())", "print(accuracy_score(b, guesses))"], []),
    "random split": (["t, e = random_split(TensorDataset(*tensors(X, y)), [130, 48])", "train(batches(t)); print(accuracy(batches(e)))"], []),
    "samplers": (["d = Rows(X, y); t, e = (batches(d, sampler=SubsetRandomSampler(range(k, 178, 2))) for k in (0, 1))", "train(t); print(accuracy(e))"], []),
    "slices": (["r, l = tensors(A, a); train((r[k : k + 20], l[k : k + 20]) for k in range(0, 133, 20))", TEST], []),
    "best epoch, then a test": (["A, V, a, v = train_test_split(A, a, random_state=0)", BEST % "V, v", TEST], []),
    "scaled first": ([SCALED, TRAIN, TEST], ["preprocessing-leak"]),
    "scaled first, gathered": ([SCALED, TRAIN, GATHERED], ["preprocessing-leak"]),
    "scaled as a tensor": (["r, l = tensors(X, y); r = (r - r.mean(dim=0)) / r.std(dim=0)", "t, e = random_split(TensorDataset(r, l), [130, 48])", "train(batches(t)); print(accuracy(batches(e)))"], ["preprocessing-leak"]),
    "trained on all": (["train(batches(Rows(X, y)))", TEST], ["train-test-overlap"]),
    "best epoch": ([BEST % "B, b"], ["test-set-selection"]),
}  # fmt: skip


@pytest.mark.parametrize(("lines", "rules"), PROGRAMS.values(), ids=PROGRAMS)
def test_a_network_has_learned_from_the_rows_of_its_gradients(audit, lines, rules):
    code = "\n".join([START, *lines])
    report, read = audit(code), audit(code, static=True)

    assert (report["rules"], report["untraced"]) == (set(rules), [])
    assert {each["evidence"] for each in report["findings"]} == {"traced"}
    assert read["rules"] == set(rules)


def test_a_count_over_batches_is_one_score_of_all_their_rows(audit, tmp_path):
    (score,) = audit("\n".join([START, TRAIN, TEST]))["scores"]

    assert (score["rows"], score["held_out"]) == (45, True)
    assert score["value"] == float((tmp_path / "audited.out").read_text(encoding="utf-8"))


def test_the_mean_loss_of_batches_is_one_score(audit):
    losses = "with torch.no_grad(): s = [loss_of(net(r), l).item() for r, l in batches(Rows(B, b))]"
    last = audit("\n".join([START, TRAIN, losses, "print(sum(s) / len(s))"]))["scores"][-1]

    assert (last["metric"], last["rows"]) == ("loss", 45)


def test_long_training_is_judged_from_its_first_and_last_epochs(audit):
    report = audit(f"{START}\n{SCALED}\nfor epoch in range(60): {TRAIN}\n{TEST}")

    assert report["rules"] == {"preprocessing-leak"}
    assert "first and last passes" in report["untraced"][0]["message"]


def test_weights_from_elsewhere_are_not_called_clean(audit):
    weights = "net.load_state_dict({k: torch.ones(v.shape) for k, v in net.named_parameters()})"

    assert audit("\n".join([START, weights, TEST]))["status"] == "incomplete"
