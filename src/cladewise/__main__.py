from cladewise.cli.main import main

main()
