from unglass.cli.app import main

main()
