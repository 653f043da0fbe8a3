"""Writes reference.json: what sentence-transformers, at F32 on a CPU, gives for these model-written texts.

Run it in an environment that has sentence-transformers. The tests need only its output.
"""

import base64
import json
from importlib.metadata import version
from pathlib import Path

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

EMBEDDERS = ["sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

LONG = " ".join(f"On day {day} the ferry left the harbour {day % 7} minutes late." for day in range(60))
TEXTS = [
    "The night train to Lisbon leaves from platform 4 at 21:35.",
    "",
    "Crème brûlée, ÅNGSTRÖM, İstanbul, Straße, ΟΔΟΣ and cafe\u0301",
    "서울에서 부산까지 기차로 세 시간이 걸립니다.",
    "東京は日本の首都です。ガラスとパンを買いました。北京欢迎你",
    "भारत की राजधानी नई दिल्ली है। กรุงเทพมหานคร",
    "Привет, мир! مَرْحَبًا بالعالم שָׁלוֹם Tiếng Việt",
    "tab\there\x0bvertical\x0cfeed\x85next zero\u200bwidth soft\u00adhyphen \x7f\ufeff\ufffd\u00a0\u3000end",
    "def f(x): return x**2 + {'a': [1, 2]}  # ¿qué? «so» … 50% €5 ½ ﬁn 🙂👍🏽",
    "Paris is the [MASK] of France. [SEP] [cls] <s>x</s> <mask> ##ing ▁a",
    "short " + "z" * 120 + " supercalifragilisticexpialidocious",
    LONG,
]
QUERY = "How long do I boil an egg for a runny yolk?"
DOCUMENTS = [
    "The harbour is closed to ferries in a storm.",
    "Boil an egg for six minutes if you like the yolk runny, and cool it at once.",
    "A hard-boiled egg takes about ten minutes.",
    "Hens lay more eggs in summer than in winter.",
    "Für ein weiches Ei genügen fünf Minuten. 달걀",
    "How long do I boil potatoes?",
    "",
    "Runny yolks need a short boil. " + LONG,
]


def embedder_outputs(name):
    model = SentenceTransformer(name, device="cpu")
    vectors = model.encode(TEXTS).astype("<f2")
    return {
        "tokens": [" ".join(map(str, model.tokenizer(text)["input_ids"])) for text in TEXTS[:-1]],
        "vectors": [base64.b64encode(vector.tobytes()).decode() for vector in vectors],
    }


def main():
    pairs = [(QUERY, document) for document in DOCUMENTS]
    logits = CrossEncoder(RERANKER, device="cpu").predict(pairs, activation_fn=torch.nn.Identity())
    reference = {
        "made_with": {name: version(name) for name in ("sentence-transformers", "transformers", "tokenizers", "torch")},
        "texts": TEXTS,
        "embedders": {name: embedder_outputs(name) for name in EMBEDDERS},
        "reranker": {"name": RERANKER, "query": QUERY, "documents": DOCUMENTS, "logits": logits.tolist()},
    }
    Path(__file__).with_name("reference.json").write_text(json.dumps(reference, indent=1) + "\n")


if __name__ == "__main__":
    main()
