from sync.channels import studio
from terraloop.cli import main

if __name__ == "__main__":
    studio.SECONDS = 3
    main()
