<?xml version="1.0" encoding="UTF-8"?>
<data>
  <instance id="0" scenario="baking bread">
    <text>On Saturday I baked bread for my family. I took flour and yeast from the cupboard and mixed them in a bowl with warm water. Then I kneaded the dough on the counter until it felt smooth. I left it under a towel for an hour while I read. When it had doubled in size, I put it in the oven. The whole kitchen smelled wonderful, and we ate the first slices with butter.</text>
    <questions>
      <question id="0" text="When did they bake the bread?" type="text">
        <answer correct="False" id="0" text="On Wednesday" />
        <answer correct="True" id="1" text="On Saturday" />
      </question>
      <question id="1" text="What made the dough rise?" type="commonsense">
        <answer correct="False" id="0" text="The towel" />
        <answer correct="True" id="1" text="The yeast" />
        <answer correct="False" id="2" text="The counter" />
      </question>
      <question id="2" text="What did they use to slice the bread?" type="commonsense">
        <answer correct="True" id="0" text="A knife" />
        <answer correct="False" id="1" text="A whisk" />
      </question>
      <question id="3" text="What did they do while waiting?" type="text">
        <answer correct="True" id="0" text="They read" />
        <answer correct="False" id="1" text="They went shopping" />
      </question>
    </questions>
  </instance>
  <instance id="1" scenario="washing dishes">
    <text>After dinner it was my turn to wash the dishes. I scraped the leftovers into the bin and filled the sink with hot water and soap. I started with the glasses, then scrubbed each plate with a sponge. The pan was so covered in grease that I let it soak for a while. My brother stood beside me with a towel and put everything away in the cupboard. We finished in twenty minutes.</text>
    <questions>
      <question id="0" text="What had to soak?" type="text">
        <answer correct="True" id="0" text="The pan" />
        <answer correct="False" id="1" text="The glasses" />
      </question>
      <question id="1" text="Why did the brother have a towel?" type="commonsense">
        <answer correct="True" id="0" text="To dry the dishes" />
        <answer correct="False" id="1" text="To cover the sink" />
      </question>
      <question id="2" text="Which room were they in?" type="commonsense">
        <answer correct="False" id="0" text="The bedroom" />
        <answer correct="True" id="1" text="The kitchen" />
      </question>
      <question id="3" text="How long did the job take?" type="text">
        <answer correct="False" id="0" text="Two hours" />
        <answer correct="True" id="1" text="Twenty minutes" />
      </question>
    </questions>
  </instance>
  <instance id="2" scenario="doing laundry">
    <text>My basket was overflowing, so I carried my clothes down to the washing machine in the basement. I checked every pocket and found a coin in my jeans. Then I added detergent and chose a cool wash. The sun was shining when the machine stopped, so I took everything into the garden and hung it on the line. By evening even my thickest cotton shirt was dry, and I folded it all neatly.</text>
    <questions>
      <question id="0" text="What was in the jeans?" type="text">
        <answer correct="True" id="0" text="A coin" />
        <answer correct="False" id="1" text="A key" />
        <answer correct="False" id="2" text="A ticket" />
        <answer correct="False" id="3" text="A button" />
      </question>
      <question id="1" text="What held the clothes on the line?" type="commonsense">
        <answer correct="False" id="0" text="Nails" />
        <answer correct="True" id="1" text="Pegs" />
      </question>
      <question id="2" text="How did the clothes feel when the machine stopped?" type="commonsense">
        <answer correct="False" id="0" text="Dusty" />
        <answer correct="True" id="1" text="Damp" />
      </question>
      <question id="3" text="Where is the washing machine?" type="text">
        <answer correct="True" id="0" text="In the basement" />
        <answer correct="False" id="1" text="In the garden" />
      </question>
    </questions>
  </instance>
  <instance id="3" scenario="taking the bus">
    <text>I take the bus to work because parking in town is expensive. This morning I reached the stop five minutes early and waited beside a woman with a suitcase. When the bus came, I bought a ticket from the driver and found a seat by the window. Heavy traffic caused a short delay near the bridge. I pressed the bell as we passed the library, stepped off, and walked the rest of the way.</text>
    <questions>
      <question id="0" text="Why do they take the bus?" type="text">
        <answer correct="False" id="0" text="Their car is broken" />
        <answer correct="True" id="1" text="Parking is expensive" />
      </question>
      <question id="1" text="Why did they press the bell?" type="commonsense">
        <answer correct="False" id="0" text="To greet a friend" />
        <answer correct="True" id="1" text="To get off" />
      </question>
      <question id="2" text="What did they give the driver?" type="commonsense">
        <answer correct="False" id="0" text="A suitcase" />
        <answer correct="True" id="1" text="Money" />
      </question>
      <question id="3" text="Where did they sit?" type="text">
        <answer correct="True" id="0" text="By the window" />
        <answer correct="False" id="1" text="On the stairs" />
      </question>
    </questions>
  </instance>
  <instance id="4" scenario="planting tomatoes">
    <text>In May I decided to plant tomatoes in the sunny corner of my garden. I put on gloves and used a spade to dig six holes in the soil. Each little plant slid out of its pot with the roots in a tight ball. I set them in the holes, pressed the earth down, and tied each stem to a cane. Finally I gave them plenty of water and went inside to rest.</text>
    <questions>
      <question id="0" text="How many holes did they dig?" type="text">
        <answer correct="False" id="0" text="Three" />
        <answer correct="True" id="1" text="Six" />
        <answer correct="False" id="2" text="Ten" />
      </question>
      <question id="1" text="Why did they wear gloves?" type="commonsense">
        <answer correct="True" id="0" text="To keep their hands clean" />
        <answer correct="False" id="1" text="To hide from the neighbours" />
      </question>
      <question id="2" text="When will the tomatoes be ready?" type="commonsense">
        <answer correct="False" id="0" text="The next day" />
        <answer correct="True" id="1" text="In a few months" />
      </question>
      <question id="3" text="What were the stems tied to?" type="text">
        <answer correct="True" id="0" text="Canes" />
        <answer correct="False" id="1" text="Pots" />
      </question>
    </questions>
  </instance>
  <instance id="5" scenario="walking the dog">
    <text>Every evening I walk my dog, Biscuit, around the park. Tonight he began to bark and wag his tail as soon as I picked up the leash. We followed the path past the pond, where a duck was cleaning its feathers. On the big field I let him run and threw his ball until my arm ached. Back at home, he emptied his water bowl and fell asleep on the rug by the door.</text>
    <questions>
      <question id="0" text="What is the dog called?" type="text">
        <answer correct="True" id="0" text="Biscuit" />
        <answer correct="False" id="1" text="Pepper" />
      </question>
      <question id="1" text="How did the dog feel on seeing the leash?" type="commonsense">
        <answer correct="True" id="0" text="Excited" />
        <answer correct="False" id="1" text="Frightened" />
      </question>
      <question id="2" text="Why did the dog empty his bowl?" type="commonsense">
        <answer correct="False" id="0" text="He was cold" />
        <answer correct="True" id="1" text="He was thirsty" />
      </question>
      <question id="3" text="What was at the pond?" type="text">
        <answer correct="True" id="0" text="A duck" />
        <answer correct="False" id="1" text="A boat" />
        <answer correct="False" id="2" text="A heron" />
      </question>
    </questions>
  </instance>
  <instance id="6" scenario="making tea">
    <text>I came home cold and wanted a hot drink. In the kitchen I filled the kettle and waited for the water to boil. Meanwhile I dropped a mint tea bag into my favourite mug, the blue one with the chipped handle. Steam rose as I poured. After four minutes I lifted out the bag and used a spoon to stir in some honey. I carried the mug to the sofa and sipped slowly.</text>
    <questions>
      <question id="0" text="What colour was the mug?" type="text">
        <answer correct="True" id="0" text="Blue" />
        <answer correct="False" id="1" text="Green" />
        <answer correct="False" id="2" text="White" />
      </question>
      <question id="1" text="Why did they add honey?" type="commonsense">
        <answer correct="False" id="0" text="To make the tea hotter" />
        <answer correct="True" id="1" text="To sweeten the tea" />
      </question>
      <question id="2" text="Why did they sip slowly?" type="commonsense">
        <answer correct="True" id="0" text="The tea was hot" />
        <answer correct="False" id="1" text="The tea was frozen" />
      </question>
      <question id="3" text="What kind of tea was it?" type="text">
        <answer correct="False" id="0" text="Ginger" />
        <answer correct="True" id="1" text="Mint" />
      </question>
    </questions>
  </instance>
  <instance id="7" scenario="buying groceries">
    <text>Our fridge was nearly empty, so I wrote a list and drove to the supermarket. I chose a trolley and started with the fruit, picking out apples and a melon. Next I found milk, cheese and a bag of rice. They had run out of eggs, which was annoying. At the checkout the cashier scanned my food while I packed it. I used my card to pay and got home just before lunch.</text>
    <questions>
      <question id="0" text="What had the shop run out of?" type="text">
        <answer correct="False" id="0" text="Rice" />
        <answer correct="True" id="1" text="Eggs" />
      </question>
      <question id="1" text="Why did they write a list?" type="commonsense">
        <answer correct="False" id="0" text="To give the cashier a gift" />
        <answer correct="True" id="1" text="To remember what to buy" />
      </question>
      <question id="2" text="Where did the milk go at home?" type="commonsense">
        <answer correct="True" id="0" text="In the fridge" />
        <answer correct="False" id="1" text="In the oven" />
      </question>
      <question id="3" text="How did they pay?" type="text">
        <answer correct="True" id="0" text="By card" />
        <answer correct="False" id="1" text="With coins" />
      </question>
    </questions>
  </instance>
  <instance id="8" scenario="fixing a flat tyre">
    <text>I was about to ride to school when I noticed that my bicycle had a flat tyre. I took off the front wheel and pulled out the rubber tube. To find the hole, I held the tube in a bucket of water and watched for bubbles. A thorn had caused the puncture. I dried the spot, stuck on a patch, and put everything back together. After a minute with the pump, I was ready.</text>
    <questions>
      <question id="0" text="What caused the puncture?" type="text">
        <answer correct="False" id="0" text="A nail" />
        <answer correct="False" id="1" text="A piece of glass" />
        <answer correct="True" id="2" text="A thorn" />
      </question>
      <question id="1" text="What made the bubbles?" type="commonsense">
        <answer correct="False" id="0" text="Boiling water" />
        <answer correct="True" id="1" text="Escaping air" />
      </question>
      <question id="2" text="What was the pump for?" type="commonsense">
        <answer correct="True" id="0" text="Filling the tyre" />
        <answer correct="False" id="1" text="Drying the seat" />
      </question>
      <question id="3" text="Which wheel did they take off?" type="text">
        <answer correct="False" id="0" text="The back one" />
        <answer correct="True" id="1" text="The front one" />
      </question>
    </questions>
  </instance>
  <instance id="9" scenario="borrowing a book">
    <text>On my lunch break I went to the library to find something to read. I wanted a novel about sailing, but I could not see it on the shelf. The librarian checked her computer and found the book on a cart at the back. I sat down and tried the first few pages. Then I showed my card at the desk, and she told me I could borrow it for three weeks.</text>
    <questions>
      <question id="0" text="What was the novel about?" type="text">
        <answer correct="False" id="0" text="Farming" />
        <answer correct="True" id="1" text="Sailing" />
        <answer correct="False" id="2" text="Flying" />
      </question>
      <question id="1" text="How did people speak in the library?" type="commonsense">
        <answer correct="False" id="0" text="Loudly" />
        <answer correct="True" id="1" text="Quietly" />
      </question>
      <question id="2" text="What must they do in three weeks?" type="commonsense">
        <answer correct="True" id="0" text="Return the book" />
        <answer correct="False" id="1" text="Sell the book" />
      </question>
      <question id="3" text="Who found the book?" type="text">
        <answer correct="False" id="0" text="A student" />
        <answer correct="True" id="1" text="The librarian" />
      </question>
    </questions>
  </instance>
  <instance id="10" scenario="brushing teeth">
    <text>Before I go to bed, I always clean my teeth. Last night I went into the bathroom and found the toothpaste almost finished, so I rolled up the tube to get the last bit. I wet my toothbrush under the tap and brushed for two minutes, watching myself in the mirror. Then I spat into the sink and rinsed the bristles. Before turning out the light, I added toothpaste to my shopping list.</text>
    <questions>
      <question id="0" text="How long did they brush?" type="text">
        <answer correct="True" id="0" text="Two minutes" />
        <answer correct="False" id="1" text="Ten minutes" />
      </question>
      <question id="1" text="What did they probably do next?" type="commonsense">
        <answer correct="True" id="0" text="Went to sleep" />
        <answer correct="False" id="1" text="Ate breakfast" />
        <answer correct="False" id="2" text="Left for work" />
      </question>
      <question id="2" text="Why did they add toothpaste to the list?" type="commonsense">
        <answer correct="True" id="0" text="It had run out" />
        <answer correct="False" id="1" text="It tasted bad" />
      </question>
    </questions>
  </instance>
  <instance id="11" scenario="painting a room">
    <text>I was tired of my grey bedroom, so I bought a tin of yellow paint. My cousin helped me move the furniture and cover the floor with old sheets. I used a brush for the corners while she did each wall with a roller. We needed a ladder to reach the parts near the ceiling. The smell was strong, so we opened the window. That night I left the bed empty and slept downstairs.</text>
    <questions>
      <question id="0" text="What colour is the room now?" type="text">
        <answer correct="False" id="0" text="Grey" />
        <answer correct="True" id="1" text="Yellow" />
      </question>
      <question id="1" text="Why did they cover the floor?" type="commonsense">
        <answer correct="False" id="0" text="To keep it warm" />
        <answer correct="True" id="1" text="To catch drips" />
      </question>
      <question id="2" text="Who helped?" type="text">
        <answer correct="False" id="0" text="A neighbour" />
        <answer correct="True" id="1" text="A cousin" />
      </question>
      <question id="3" text="Why did they sleep downstairs?" type="commonsense">
        <answer correct="False" id="0" text="The bed had been sold" />
        <answer correct="True" id="1" text="The room smelled of paint" />
      </question>
      <question id="4" text="What did they use for the corners?" type="text">
        <answer correct="False" id="0" text="A roller" />
        <answer correct="True" id="1" text="A brush" />
      </question>
    </questions>
  </instance>
  <instance id="12" scenario="making soup">
    <text>It was raining, and I felt like having soup for lunch. I took a knife and began to chop an onion, a carrot and a potato. The onion brought tears to my eyes. I softened each vegetable in a big pot, poured in some water, and left it on the stove for half an hour. After tasting it, I added a little salt. I ate one bowl and saved the rest for tomorrow.</text>
    <questions>
      <question id="0" text="What was the weather like?" type="text">
        <answer correct="False" id="0" text="Sunny" />
        <answer correct="True" id="1" text="Rainy" />
        <answer correct="False" id="2" text="Snowy" />
        <answer correct="False" id="3" text="Foggy" />
      </question>
      <question id="1" text="What did they eat the soup with?" type="commonsense">
        <answer correct="True" id="0" text="A spoon" />
        <answer correct="False" id="1" text="A fork" />
      </question>
      <question id="2" text="Why did they add salt?" type="commonsense">
        <answer correct="False" id="0" text="The soup was cold" />
        <answer correct="True" id="1" text="The soup was bland" />
      </question>
      <question id="3" text="How long was the pot on the stove?" type="text">
        <answer correct="False" id="0" text="All afternoon" />
        <answer correct="True" id="1" text="Half an hour" />
      </question>
    </questions>
  </instance>
  <instance id="13" scenario="sending a parcel">
    <text>My niece turns seven next week, so I bought her a puzzle as a gift. I packed it in a cardboard box with crumpled paper and used tape to seal the lid. With a thick pen I began to write her address on top. At the post office, the clerk put the parcel on the scales and sold me a stamp. He said it would arrive on Thursday, two days before her birthday.</text>
    <questions>
      <question id="0" text="What was the gift?" type="text">
        <answer correct="True" id="0" text="A puzzle" />
        <answer correct="False" id="1" text="A doll" />
      </question>
      <question id="1" text="Why did they add crumpled paper?" type="commonsense">
        <answer correct="True" id="0" text="To protect the gift" />
        <answer correct="False" id="1" text="To make the box heavier" />
      </question>
      <question id="2" text="What did the scales show?" type="commonsense">
        <answer correct="True" id="0" text="The weight" />
        <answer correct="False" id="1" text="The address" />
      </question>
      <question id="3" text="When should the parcel arrive?" type="text">
        <answer correct="True" id="0" text="On Thursday" />
        <answer correct="False" id="1" text="On Monday" />
      </question>
    </questions>
  </instance>
  <instance id="14" scenario="going swimming">
    <text>On Tuesdays I swim before work because the exercise wakes me up. Today I changed quickly, left my bag in a locker, and walked to the pool. The lifeguard nodded at me from her tall chair. I pulled on my goggles and slid into the water, which felt chilly at first. After twenty lengths I climbed out, had a shower, and used my towel to dry off. I was very hungry by then.</text>
    <questions>
      <question id="0" text="How many lengths did they swim?" type="text">
        <answer correct="True" id="0" text="Twenty" />
        <answer correct="False" id="1" text="Twelve" />
      </question>
      <question id="1" text="Why was the lifeguard there?" type="commonsense">
        <answer correct="False" id="0" text="To sell them breakfast" />
        <answer correct="True" id="1" text="To keep swimmers safe" />
      </question>
      <question id="2" text="What did the goggles cover?" type="commonsense">
        <answer correct="False" id="0" text="Their feet" />
        <answer correct="False" id="1" text="Their knees" />
        <answer correct="True" id="2" text="Their eyes" />
      </question>
      <question id="3" text="Where did they leave the bag?" type="text">
        <answer correct="True" id="0" text="In a locker" />
        <answer correct="False" id="1" text="Under a chair" />
      </question>
    </questions>
  </instance>
  <instance id="15" scenario="feeding the cat">
    <text>My cat woke me at six by sitting on my chest and starting to meow. I followed her to the kitchen, where her bowl stood empty. I washed it, opened a metal can of fish, and spooned out half. She began to purr and rubbed her fur against my legs. While she ate her food, I changed her water. She is a demanding pet, but I forgave her and went back to bed.</text>
    <questions>
      <question id="0" text="How much of the can did they serve?" type="text">
        <answer correct="True" id="0" text="Half" />
        <answer correct="False" id="1" text="All of it" />
      </question>
      <question id="1" text="Why did the cat wake them?" type="commonsense">
        <answer correct="True" id="0" text="She was hungry" />
        <answer correct="False" id="1" text="She was lost" />
      </question>
      <question id="2" text="How did the cat feel when she purred?" type="commonsense">
        <answer correct="True" id="0" text="Pleased" />
        <answer correct="False" id="1" text="Angry" />
      </question>
    </questions>
  </instance>
  <instance id="16" scenario="hanging a picture">
    <text>I had a photo of the coast that I wanted to hang in the hall. My wife held the frame against the wall while I stood back to judge the height. I used a pencil to mark the spot and fetched a hammer, the only tool I needed. Three taps drove the steel nail in. The picture tilted to the left at first, so I nudged one corner until it looked right.</text>
    <questions>
      <question id="0" text="What did the photo show?" type="text">
        <answer correct="True" id="0" text="The coast" />
        <answer correct="False" id="1" text="A wedding" />
      </question>
      <question id="1" text="What did they hit with the hammer?" type="commonsense">
        <answer correct="True" id="0" text="The nail" />
        <answer correct="False" id="1" text="The frame" />
      </question>
      <question id="2" text="Where did they hang it?" type="text">
        <answer correct="False" id="0" text="In the attic" />
        <answer correct="True" id="1" text="In the hall" />
      </question>
      <question id="3" text="Why did they nudge the corner?" type="commonsense">
        <answer correct="False" id="0" text="To dust the frame" />
        <answer correct="True" id="1" text="To straighten the picture" />
      </question>
    </questions>
  </instance>
  <instance id="17" scenario="getting a haircut">
    <text>My hair kept falling into my eyes, so I booked a visit to the barber. He sat me in a chair facing the mirror and fastened a cape around my neck. I asked him to keep it longer on top. He sprayed it with water, ran a comb through it, and began to cut with his scissors. We chatted about football. When he had finished, I paid and left him a small tip.</text>
    <questions>
      <question id="0" text="What did they chat about?" type="text">
        <answer correct="True" id="0" text="Football" />
        <answer correct="False" id="1" text="Gardening" />
        <answer correct="False" id="2" text="Films" />
      </question>
      <question id="1" text="What was the cape for?" type="commonsense">
        <answer correct="False" id="0" text="Keeping the rain off their back" />
        <answer correct="True" id="1" text="Keeping hair off their clothes" />
      </question>
      <question id="2" text="How was their hair afterwards?" type="commonsense">
        <answer correct="False" id="0" text="Longer" />
        <answer correct="True" id="1" text="Shorter" />
      </question>
      <question id="3" text="Why did they book the visit?" type="text">
        <answer correct="True" id="0" text="Hair fell into their eyes" />
        <answer correct="False" id="1" text="They had an interview" />
      </question>
    </questions>
  </instance>
  <instance id="18" scenario="clearing snow">
    <text>I looked outside this morning and saw that a storm had buried our path in snow. I put on my coat, boots and wool hat and got the shovel from the garage. Working from the door to the gate, I slowly managed to clear a narrow track. There was ice underneath, so I scattered some salt. My elderly neighbour waved from her window, and I did her steps too before going in for cocoa.</text>
    <questions>
      <question id="0" text="What season was it?" type="commonsense">
        <answer correct="True" id="0" text="Winter" />
        <answer correct="False" id="1" text="Summer" />
      </question>
      <question id="1" text="Why did they scatter salt?" type="commonsense">
        <answer correct="False" id="0" text="To feed the birds" />
        <answer correct="True" id="1" text="To melt the ice" />
      </question>
      <question id="2" text="Where was the shovel?" type="text">
        <answer correct="False" id="0" text="By the gate" />
        <answer correct="True" id="1" text="In the garage" />
      </question>
      <question id="3" text="What did they have afterwards?" type="text">
        <answer correct="False" id="0" text="Coffee" />
        <answer correct="False" id="1" text="Soup" />
        <answer correct="True" id="2" text="Cocoa" />
      </question>
    </questions>
  </instance>
  <instance id="19" scenario="packing a lunch">
    <text>I pack my lunch every night so that mornings are less rushed. Yesterday I laid out two slices of bread and made a sandwich with cheese and lettuce. I cut it in half and put it in a plastic box. For fruit I chose a banana, and I filled a bottle with water to drink. Everything went into the fridge. Then I stuck a note on the front door, because I often leave without it.</text>
    <questions>
      <question id="0" text="Which fruit did they choose?" type="text">
        <answer correct="False" id="0" text="An apple" />
        <answer correct="True" id="1" text="A banana" />
        <answer correct="False" id="2" text="A pear" />
      </question>
      <question id="1" text="Why did the lunch go in the fridge?" type="commonsense">
        <answer correct="False" id="0" text="To get toasted" />
        <answer correct="True" id="1" text="To stay fresh" />
      </question>
      <question id="2" text="What was the note for?" type="commonsense">
        <answer correct="True" id="0" text="To remind them about the lunch" />
        <answer correct="False" id="1" text="To welcome a visitor" />
      </question>
      <question id="3" text="When do they pack lunch?" type="text">
        <answer correct="True" id="0" text="At night" />
        <answer correct="False" id="1" text="At noon" />
      </question>
    </questions>
  </instance>
</data>
