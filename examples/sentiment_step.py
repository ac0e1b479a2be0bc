"""A step of your own that scores each document with a small transformers model. It needs torch and transformers.

Copy this file beside your recipe, and add:

    [[steps]]
    use = "sentiment_step:Sentiment"

    [[steps]]
    use = "where"
    field = "positive"
    min = 0.5

The limit stands in a step of its own, so that changing it does not run the model again.
"""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer


class Sentiment:
    batch_size = 32

    def __init__(self, model="distilbert/distilbert-base-uncased-finetuned-sst-2-english", max_tokens=128):
        torch.set_num_threads(1)  # there is a worker for each core
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        self.model = AutoModelForSequenceClassification.from_pretrained(model).eval()
        self.positive = self.model.config.label2id["POSITIVE"]
        self.max_tokens = max_tokens

    def __call__(self, documents):
        starts = [document.text[: 16 * self.max_tokens] for document in documents]
        # Padding to one length keeps a document's score from depending on the longest of its batch.
        inputs = self.tokenizer(
            starts, truncation=True, padding="max_length", max_length=self.max_tokens, return_tensors="pt"
        )
        with torch.inference_mode():
            scores = self.model(**inputs).logits.softmax(-1)[:, self.positive]
        for document, score in zip(documents, scores.tolist(), strict=True):
            document.meta["positive"] = round(score, 3)
        return [True] * len(documents)
