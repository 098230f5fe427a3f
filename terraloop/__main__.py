from terraloop.cli import main

main()
