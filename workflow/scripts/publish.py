import sys

from coalforge.pipeline.stages.publish import publish
from coalforge.pipeline.store import Store

publish(Store(), sys.argv[1])
