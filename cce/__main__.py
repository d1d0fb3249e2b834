from cce.cli.main import main

main()
