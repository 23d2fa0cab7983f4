from rushlight.gateway.cli import main

main()
