from sthog.cli.main import main

main()
