"""Writes two versions of a small model with the safetensors library, and prints what it reads back of each tensor."""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

dice = np.random.default_rng(1)
before = {f"layer.{kind}": (dice.standard_normal((300, 401)) * 30).astype(kind) for kind in ("i1", "f2", "i2", "f4", "f8")}
before["layer.f4"][0, :3] = [np.nan, -np.inf, -0.0]
before |= {"mask": dice.random(1001) < 0.5, "scalar": np.array(7, "i8"), "empty": np.zeros((0, 3), "f4"), 'é "\\': np.ones(3, "u1")}

after = {name: tensor.copy() for name, tensor in before.items()}
for name, tensor in after.items():
    if name.startswith("layer"):
        tensor.view(f"u{tensor.itemsize}")[dice.random(tensor.shape) < 0.01] += 1

names = sorted(after)
shards = {
    "before/model.safetensors": before,
    "after/model-1.safetensors": {name: after[name] for name in names[::2]},
    "after/model-2.safetensors": {name: after[name] for name in names[1::2]},
}
hashes = {}
for shard, tensors in shards.items():
    path = Path(sys.argv[1], shard)
    path.parent.mkdir(exist_ok=True)
    save_file(tensors, path, metadata={"shard": shard})
    with safe_open(path, "numpy") as file:
        read = {name: file.get_tensor(name).tobytes() for name in file.keys()}
    hashes[shard] = {name: hashlib.sha256(data).hexdigest() for name, data in read.items() if data}
print(json.dumps(hashes))
