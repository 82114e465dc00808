"""What marking knows of Telugu and English: words, their forms, and the shape of a sentence."""
