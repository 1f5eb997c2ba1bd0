from sanitize_runner.cli import main

main(prog_name="sanitize-runner")
