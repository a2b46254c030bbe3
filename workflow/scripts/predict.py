from coalforge.pipeline import job
from coalforge.pipeline.stages.predict import predict

job.main(predict)
