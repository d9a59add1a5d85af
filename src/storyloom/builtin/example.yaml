title: Pip's Birthday
characters:
  # The portrait decides the coat, the shirt and the hat.
  pip: a fox
# A scene's own seed stands for a retake: the story's seed lost the look there.
scenes:
  - {prompt: waving in the city, caption: Pip waved goodbye to the city.}
  - {prompt: running in the woods, seed: 2, caption: He ran through the woods.}
  - {prompt: sitting in the desert, caption: The desert was far too hot.}
  - {prompt: jumping with a ball by the sea, caption: By the sea he found a ball.}
  - {prompt: standing with a balloon in the forest, caption: In the forest he found a balloon.}
  - {prompt: jumping in the snow, caption: Then it began to snow!}
  - {prompt: sitting with a cake in the snow, caption: There was even a cake.}
  - {prompt: sleeping at night, seed: 2, caption: It was the best birthday ever.}
settings: {method: anchor, seed: 11}
