"""Usage: ray_job.py MODEL FOLDER. Extracts from FOLDER/rows.jsonl on two workers, into FOLDER/parquet."""

import json
import os
import sys

import ray
import surefoot.ray


class Extract(surefoot.ray.Extract):
    def __call__(self, batch):
        return super().__call__(batch) | {"worker": [os.getpid()] * len(batch["id"])}


model, folder = sys.argv[1:]
ray.init(num_cpus=3, include_dashboard=False, object_store_memory=100 << 20, _node_ip_address="127.0.0.1")
with open(f"{folder}/schema.json") as schema, open(f"{folder}/rows.jsonl") as rows:
    output, documents = json.load(schema), [json.loads(row) for row in rows]
ray.data.from_items(documents, override_num_blocks=20).map_batches(
    Extract,
    fn_constructor_args=(model, output),
    compute=ray.data.ActorPoolStrategy(size=2),
    num_cpus=1,
    batch_size=10,
).write_parquet(f"{folder}/parquet")
ray.shutdown()
