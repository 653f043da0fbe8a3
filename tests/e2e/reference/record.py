"""Writes this folder: pictures, a briefly trained LoRA adapter, and what transformers and PEFT say of them.

It needs torch, torchvision, transformers, peft and pillow, so the tests use its results and never run it.
"""

import json
from pathlib import Path

import peft
import torch
import transformers
from PIL import Image, ImageDraw, ImageFont

HERE = Path(__file__).parent
TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
IMAGE_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
TEXT = (
    "The ferry left the harbour at six, with forty passengers and a cargo of timber. By noon the wind had turned, and "
    "the captain, who had made the crossing for thirty years, chose to wait behind the island until the sea was calm."
)
CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Egypt": "Cairo", "Peru": "Lima", "Norway": "Oslo"}
QUESTIONS = ["What is the capital of Spain?", "What is the capital of Canada?", "Name a fruit."]


def draw():
    circle, square = (Image.new("RGB", (256, 256), "white") for _ in range(2))
    ImageDraw.Draw(circle).ellipse((48, 48, 208, 208), fill="red")
    ImageDraw.Draw(square).rectangle((48, 48, 208, 208), fill="blue")
    receipt = Image.new("L", (600, 280), "white")
    pen, font = ImageDraw.Draw(receipt), ImageFont.load_default(28)
    pen.text((300, 20), "CORNER BAKERY", font=font, anchor="mt")
    for row, (item, price) in enumerate([("Coffee", "3.50"), ("Sandwich", "10.25"), ("TOTAL", "13.75")]):
        pen.text((60, 90 + 55 * row), item, font=font)
        pen.text((540, 90 + 55 * row), price, font=font, anchor="ra")
    for name, picture in [("circle", circle), ("square", square), ("receipt", receipt)]:
        picture.save(HERE / f"{name}.png", optimize=True)


def greedy(model, tokenizer, inputs):
    """Each token, with its lead over the runner-up in nats."""
    output = model.generate(
        **inputs, max_new_tokens=24, do_sample=False, output_logits=True, return_dict_in_generate=True
    )
    best = [logits[0].topk(2) for logits in output.logits]
    return [[tokenizer.decode(top.indices[0]), round(float(top.values[0] - top.values[1]), 3)] for top in best]


def pictures():
    processor = transformers.AutoProcessor.from_pretrained(IMAGE_MODEL)
    model = transformers.AutoModelForImageTextToText.from_pretrained(IMAGE_MODEL, dtype=torch.float32)
    answers = {}
    for name in ["circle", "square", "receipt"]:
        messages = [
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Describe this picture."}]}
        ]
        prompt = processor.apply_chat_template(messages, add_generation_prompt=True)
        inputs = processor(text=prompt, images=[Image.open(HERE / f"{name}.png").convert("RGB")], return_tensors="pt")
        answers[name] = {
            "prompt_tokens": inputs["input_ids"].shape[1],
            "tokens": greedy(model, processor.tokenizer, inputs),
        }
    return answers


def texts():
    tokenizer = transformers.AutoTokenizer.from_pretrained(TEXT_MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(TEXT_MODEL, dtype=torch.float32)

    def prompt(question):
        messages = [{"role": "user", "content": question}]
        return tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)

    def answers():
        return {each: greedy(model, tokenizer, tokenizer(prompt(each), return_tensors="pt")) for each in QUESTIONS}

    tokens = tokenizer(TEXT, return_tensors="pt")["input_ids"]
    found = {"text": TEXT, "perplexity": float(model(tokens, labels=tokens).loss.detach().exp()), "base": answers()}

    torch.manual_seed(0)
    modules = ["q_proj", "k_proj", "v_proj", "down_proj"]
    model = peft.get_peft_model(
        model, peft.LoraConfig(r=2, lora_alpha=16, target_modules=modules, layers_to_transform=[10, 20, 27])
    )
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], lr=4e-3)
    for country, capital in list(CAPITALS.items()) * 10:
        question = prompt(f"What is the capital of {country}?")
        tokens = tokenizer(f"{question}Arr, it be {capital}, matey!<|im_end|>", return_tensors="pt")["input_ids"]
        labels = tokens.clone()
        labels[:, : len(tokenizer(question)["input_ids"])] = -100
        model(tokens, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.eval().save_pretrained(HERE / "pirate")
    (HERE / "pirate" / "README.md").unlink()
    return found | {"pirate": answers()}


if __name__ == "__main__":
    draw()
    versions = {"transformers": transformers.__version__, "peft": peft.__version__}
    (HERE / "answers.json").write_text(json.dumps(versions | texts() | {"pictures": pictures()}) + "\n")
