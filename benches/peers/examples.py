"""Times in PyTorch what the examples `sample_tokens` and `message_passing` do. Needs a GPU."""
import torch

from peers import median_seconds


def show(name, call):
    print(f"{name}\t{median_seconds(call, lambda _: torch.cuda.synchronize()) * 1e6:.1f} us")


logits = torch.empty(32, 128256, device="cuda").exponential_().bfloat16()
draws = torch.rand(32, 1, device="cuda")


def sample():
    best, tokens = logits.topk(50)
    sums = (best.float() / 0.8).softmax(-1).cumsum(-1)
    return tokens.gather(-1, torch.searchsorted(sums, draws, right=True).clamp(max=49))


show("sample_tokens, eager", sample)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    sample()
show("sample_tokens, in a graph", graph.replay)

nodes, count = 100_000, 2_000_000
features = torch.rand(nodes, 128, device="cuda") - 0.5
sources = torch.randint(nodes, (count,), device="cuda", dtype=torch.int32)
targets = (torch.rand(count, device="cuda", dtype=torch.double) ** 8 * nodes).int()
weights = torch.rand(count, 1, device="cuda")


def step():
    return features.index_add(0, targets, (features.index_select(0, sources) * weights).relu())


show("message_passing", step)
torch.use_deterministic_algorithms(True)
show("message_passing, deterministic", step)
