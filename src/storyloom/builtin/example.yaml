title: Pip's Long Walk
style: a picture of
characters:
  pip: a little red fox in a scarf
scenes:
  - {prompt: waiting at home, caption: Pip had never seen the snow.}
  - {prompt: walking in the city, caption: There was none in the city.}
  - {prompt: playing in a meadow, caption: The meadow had only flowers.}
  - {prompt: walking in the desert, caption: The desert was far too hot.}
  - {prompt: standing by the sea, caption: The sea was far too wet.}
  - {prompt: walking in the forest, caption: In the forest the air grew cold.}
  - {prompt: waiting under the stars, caption: Pip waited all night long.}
  - {prompt: playing in the snow, caption: "And in the morning, there it was!"}
