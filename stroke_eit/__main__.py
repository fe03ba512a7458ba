from stroke_eit.cli import main

main(prog_name="stroke-eit")
