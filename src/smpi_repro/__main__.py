from smpi_repro.cli import main

main()
