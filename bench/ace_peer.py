"""Runs ace-framework 0.13 on the traces on stdin. bench/cost.py starts it in ACE's own Python."""

import json
import sys
from hashlib import sha256

from ace import Reflector, Skillbook, SkillManager, TraceAnalyser
from ace.deduplication.detector import SimilarityDetector


def embed(_, text):
    return [byte / 255 for byte in sha256(text.encode()).digest()]


# With no embedder its update stops in silence. This one makes no request, which favours ACE.
SimilarityDetector.compute_embedding = embed
SimilarityDetector.compute_embeddings_batch = lambda _, texts: [embed(_, text) for text in texts]

model, settings, skillbook = "openai-chat:scripted", {"temperature": 0}, Skillbook()
TraceAnalyser.from_roles(
    reflector=Reflector(model, model_settings=settings),
    skill_manager=SkillManager(model, model_settings=settings),
    skillbook=skillbook,
).run(json.load(sys.stdin))
print(len(skillbook.skills()))
