"""Runs whenever `corpus_refresh` moves the tag `latest`. Copy it to the dags folder and put your trainer in `train`."""

from airflow.sdk import dag, task

from corpus_ops.operators import corpus_asset

CORPUS = corpus_asset("corpus")  # the recipe's `name`


@dag(schedule=CORPUS, max_active_runs=1, doc_md=__doc__)
def train_on_corpus():
    @task
    def train(triggering_asset_events=None):
        # A backfill can publish several snapshots before this run starts; the last holds all their drops.
        published = max((event.extra for event in triggering_asset_events[CORPUS]), key=lambda extra: extra["move"])
        if published["provisional"]:
            print("The tokenizer is provisional: a later snapshot will have other token ids.")
        print(f"Training on {published['tokens']:,} tokens in {published['snapshot']}")
        return published["snapshot"]

    train()


train_on_corpus()
