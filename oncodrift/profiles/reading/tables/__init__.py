"""The first step: any file, DataFrame or AnnData as a ``Grid`` of text and numbers."""
