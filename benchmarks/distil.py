"""Does a small judge gain from a larger one's probabilities? It is trained further on those, and on the labels alone.

    python benchmarks/distil.py STUDENT TEACHER [--pairs 4000]

Both students see the same statements of the mixture in the same order, and are scored on its dev statements.
"""

import argparse
from random import Random

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

import commonsense_lab as lab
from commonsense_lab.knowledge.mixture.task import MIXTURE

BATCH = 64


def log_odds(model, tokenizer, texts):
    logits = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits
    return logits[:, 1] - logits[:, 0]


def by_length(texts):
    order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
    return [order[first : first + BATCH] for first in range(0, len(order), BATCH)]


def trained(name, tokenizer, texts, targets):
    torch.manual_seed(0)
    model, batches = AutoModelForSequenceClassification.from_pretrained(name).train(), by_length(texts)
    optimizer = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    for batch in Random(0).sample(batches, len(batches)):
        found = log_odds(model, tokenizer, [texts[place] for place in batch])
        torch.nn.functional.binary_cross_entropy_with_logits(found, torch.tensor(targets[batch]).float()).backward()
        optimizer.step(), schedule.step(), optimizer.zero_grad()
    return model.eval()


def is_right(model, tokenizer, dev):
    texts, found = dev["question"][:], np.zeros(len(dev))
    with torch.no_grad():
        for batch in by_length(texts):
            found[batch] = log_odds(model, tokenizer, [texts[place] for place in batch]).numpy()
    return (found > 0) == np.array(dev["label"][:], dtype=bool)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("student")
    parser.add_argument("teacher")
    parser.add_argument("--pairs", type=int, default=4000)
    flags = parser.parse_args()
    readers, tokenizer = MIXTURE.readers(flags.pairs, 0), AutoTokenizer.from_pretrained(flags.student)
    texts, dev = [text for pair in readers["train"]()["choices"][:] for text in pair], readers["validation"]()
    labels = np.resize([1.0, 0.0], len(texts))
    taught = np.array([row["probability"] for row in lab.score(flags.teacher, texts)])
    before = is_right(AutoModelForSequenceClassification.from_pretrained(flags.student).eval(), tokenizer, dev)
    plain, distilled = (
        is_right(trained(flags.student, tokenizer, texts, each), tokenizer, dev) for each in (labels, taught)
    )
    gain = distilled.astype(float) - plain
    print(f"Before: {before.mean():.1%}. On the labels: {plain.mean():.1%}. On the teacher's: {distilled.mean():.1%}.")
    print(f"The teacher's gain is {100 * gain.mean():.1f} ± {196 * gain.std() / len(gain) ** 0.5:.1f} points.")


if __name__ == "__main__":
    main()
