from coalforge.pipeline import starter

starter.main()
