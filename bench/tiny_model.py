"""The product with a real model that is far too small: nothing may crash or turn active.

    python bench/tiny_model.py

The model seldom writes JSON, which makes its replies easy to refuse. So a second pass does it
every favour: each sentence of its advice is dressed up as a lesson with true citations in every
session and a true quote, and a scripted Curator adds whatever it is shown.
"""

import argparse
import re
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import torch
from model_runs import CORPUS, ModelServer, Reply, curating, product
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOGS, REPLY_TOKENS = 6, 160


class Tiny:
    def __init__(self):
        torch.set_num_threads(1)
        self.tokenizer = AutoTokenizer.from_pretrained(NAME)
        self.model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
        self.turn = threading.Lock()
        self.dressed = 0

    def answer(self, messages):
        with self.turn:
            prompt = self.tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
            sent = prompt["input_ids"].shape[1]
            new = self.model.generate(**prompt, max_new_tokens=REPLY_TOKENS)[0, sent:]
        text = self.tokenizer.decode(new, skip_special_tokens=True)
        print(f"  it said: {text[:150]!r}")
        return Reply(text, "length" if len(new) == REPLY_TOKENS else "stop", usage=(sent, len(new)))

    def plain(self, request):
        return self.answer(request.body["messages"])

    def favoured(self, request):
        if curating(request):
            ids = re.findall(r"^P\d+", request.user, re.MULTILINE)
            return {"deltas": [{"op": "add", "proposals": [id]} for id in ids]}
        failures = re.findall(
            r"^(\w+) FAILED: (?!like|same)(.{20,300})", request.user, re.MULTILINE
        )
        if not failures:
            return {"lessons": []}
        question = f"An agent got this error: {failures[0][1]}\nWhat should it do next time?"
        said = self.answer([{"role": "user", "content": question}]).text
        cites = re.findall(r"^(\w+) FAILED", request.user, re.MULTILINE)
        sentences = [each for each in re.split(r"(?<=[.!?])\s+|\n", said) if len(each) > 20][:10]
        self.dressed += len(sentences)
        quote = " ".join(failures[0][1].split()[:4])
        return {"lessons": [{"text": text, "cites": cites, "quote": quote} for text in sentences]}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    logs = sorted((parser.parse_args().corpus / "runs" / "coding").iterdir())[50 : 50 + LOGS]
    tiny, active = Tiny(), []
    passes = [(tiny.plain, {"batch_tokens": 1000}), (tiny.favoured, {"batch_tokens": 4000})]
    for script, sizes in passes:
        limits = {
            "reply_tokens": REPLY_TOKENS,
            "model_timeout": 900,
            "reflector_rounds": 1,
            **sizes,
        }
        with (
            tempfile.TemporaryDirectory() as folder,
            ModelServer(script) as server,
            product(server, **limits) as run,
        ):
            for log in logs:
                shutil.copy(log, folder)
            state = run("learn", folder, "--project", "coding", "--yes")["model"]
            written = [bullet for bullet in run("list", "--all") if bullet["author"] == "model"]
        today = state["today"]
        print(
            f"{script.__name__}: {today['calls']} calls, {today['failed_calls']} failed,", end=" "
        )
        print(f"{tiny.dressed} sentences dressed up, {len(written)} bullets.", *state["problems"])
        for bullet in written:
            print(f"  {bullet['status']}: {bullet['content']}")
        active += [bullet for bullet in written if bullet["status"] == "active"]
    print(f"{len(active)} of the model's bullets are active.")
    sys.exit(bool(active))


if __name__ == "__main__":
    main()
