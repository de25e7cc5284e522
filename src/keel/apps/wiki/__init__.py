"""MediaWiki, through its Action API."""
