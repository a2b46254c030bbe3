import sys
from pathlib import Path

from coalforge.core.errors import InputError
from coalforge.core.files import read_json
from coalforge.pipeline.stages.export import export

try:
    export(read_json(Path(sys.argv[1])))
except (InputError, OSError) as error:
    sys.exit(f"\nerror: {error}\n")
