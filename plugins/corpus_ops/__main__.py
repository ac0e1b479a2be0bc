from corpus_ops.cli import main

main(prog_name="corpus-ops")
