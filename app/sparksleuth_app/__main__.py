import sys

from sparksleuth_app.main import main

sys.exit(main())
