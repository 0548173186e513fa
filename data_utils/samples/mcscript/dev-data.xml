<?xml version="1.0" encoding="UTF-8"?>
<data>
  <instance id="0" scenario="frying an egg">
    <text>I woke up hungry and decided to fry an egg for breakfast. I set a pan on the stove and dropped in a little butter. Once the heat had made it melt, I cracked the shell on the edge of the counter. The yolk stayed whole, which does not always happen for me. While the egg cooked, I made toast. I slid everything onto a plate, added pepper, and ate by the window.</text>
    <questions>
      <question id="0" text="What did they make while the egg cooked?" type="text">
        <answer correct="True" id="0" text="Toast" />
        <answer correct="False" id="1" text="Porridge" />
      </question>
      <question id="1" text="What happened to the shell?" type="commonsense">
        <answer correct="True" id="0" text="It was thrown away" />
        <answer correct="False" id="1" text="It was eaten" />
      </question>
      <question id="2" text="What did they lift the egg with?" type="commonsense">
        <answer correct="False" id="0" text="A corkscrew" />
        <answer correct="True" id="1" text="A spatula" />
        <answer correct="False" id="2" text="A straw" />
      </question>
      <question id="3" text="Which meal was it?" type="text">
        <answer correct="True" id="0" text="Breakfast" />
        <answer correct="False" id="1" text="Dinner" />
      </question>
    </questions>
  </instance>
  <instance id="1" scenario="washing the car">
    <text>After our trip to the farm, my car was covered in mud. I parked it in the driveway and checked that every window was shut. First I used the hose to rinse off the worst of the dirt. Then I filled a bucket with water and soap and went over the doors with a sponge. My daughter scrubbed each wheel and got her shoes soaked. We dried the glass with a cloth and admired the shine.</text>
    <questions>
      <question id="0" text="Where had they been?" type="text">
        <answer correct="False" id="0" text="To a beach" />
        <answer correct="True" id="1" text="To a farm" />
      </question>
      <question id="1" text="Why did they check the windows?" type="commonsense">
        <answer correct="False" id="0" text="To let fresh air in" />
        <answer correct="True" id="1" text="To keep water out" />
      </question>
      <question id="2" text="Who scrubbed the wheels?" type="text">
        <answer correct="False" id="0" text="Their father" />
        <answer correct="True" id="1" text="Their daughter" />
      </question>
      <question id="3" text="Where did the washing take place?" type="commonsense">
        <answer correct="False" id="0" text="Upstairs" />
        <answer correct="True" id="1" text="Outdoors" />
      </question>
    </questions>
  </instance>
  <instance id="2" scenario="changing a light bulb">
    <text>I was reading in the living room when my lamp flickered and went out. I pulled the plug from the wall and waited a few minutes before touching the bulb. There was one spare left in the kitchen drawer. I unscrewed the old bulb, twisted in the new one, and plugged the lamp back in. When I pressed the switch, warm light filled the corner. I found my page and carried on with my book.</text>
    <questions>
      <question id="0" text="Where was the spare bulb?" type="text">
        <answer correct="True" id="0" text="In a drawer" />
        <answer correct="False" id="1" text="In the shed" />
      </question>
      <question id="1" text="Why did they wait before touching the bulb?" type="commonsense">
        <answer correct="True" id="0" text="It was hot" />
        <answer correct="False" id="1" text="It was wet" />
      </question>
      <question id="2" text="What does the lamp need to work?" type="commonsense">
        <answer correct="True" id="0" text="Electricity" />
        <answer correct="False" id="1" text="Petrol" />
        <answer correct="False" id="2" text="Running water" />
      </question>
      <question id="3" text="What were they doing when the lamp failed?" type="text">
        <answer correct="True" id="0" text="Reading" />
        <answer correct="False" id="1" text="Sewing" />
      </question>
    </questions>
  </instance>
  <instance id="3" scenario="having a picnic">
    <text>Sunday was warm, so I invited two friends to a picnic in the park. I filled a basket with rolls, grapes and a bottle of lemonade. We spread our blanket on the grass under a large tree, where there was plenty of shade. A wasp kept trying to fly into my cup, so I covered it with a napkin. After eating we played cards, then gathered all our rubbish and walked home together.</text>
    <questions>
      <question id="0" text="How many friends were invited?" type="text">
        <answer correct="False" id="0" text="Five" />
        <answer correct="True" id="1" text="Two" />
      </question>
      <question id="1" text="Why did they sit under the tree?" type="commonsense">
        <answer correct="True" id="0" text="To stay out of the sun" />
        <answer correct="False" id="1" text="To shelter from the snow" />
      </question>
      <question id="2" text="What attracted the wasp?" type="commonsense">
        <answer correct="False" id="0" text="The playing cards" />
        <answer correct="True" id="1" text="The sweet drink" />
      </question>
      <question id="3" text="What did they carry the food in?" type="text">
        <answer correct="False" id="0" text="A rucksack" />
        <answer correct="True" id="1" text="A basket" />
      </question>
    </questions>
  </instance>
  <instance id="4" scenario="ironing a shirt">
    <text>I had an interview at ten, and my best shirt was full of creases. I unfolded the ironing board and poured a little water into the iron. When it began to hiss with steam, I pressed the collar first, then each sleeve, and finally the back. I worked carefully around the buttons. Afterwards I put the shirt on a hanger, unplugged the iron, and stood it somewhere safe while I polished my shoes.</text>
    <questions>
      <question id="0" text="Which part did they press first?" type="text">
        <answer correct="False" id="0" text="The back" />
        <answer correct="False" id="1" text="A sleeve" />
        <answer correct="True" id="2" text="The collar" />
      </question>
      <question id="1" text="Why did they iron the shirt?" type="commonsense">
        <answer correct="True" id="0" text="To look smart" />
        <answer correct="False" id="1" text="To make it smaller" />
      </question>
      <question id="2" text="What did the water turn into?" type="commonsense">
        <answer correct="True" id="0" text="Steam" />
        <answer correct="False" id="1" text="Ice" />
      </question>
    </questions>
  </instance>
  <instance id="5" scenario="visiting the dentist">
    <text>I had a checkup with my dentist on Friday afternoon. I gave my name at the desk and looked through a magazine until I was called. The chair tipped backwards, and I opened my mouth wide. She used a tiny mirror to examine my teeth one by one. Everything was fine, though she warned me that sugar can lead to decay. I booked another appointment for the spring and left with a free toothbrush.</text>
    <questions>
      <question id="0" text="What were they given?" type="text">
        <answer correct="False" id="0" text="A magazine" />
        <answer correct="True" id="1" text="A toothbrush" />
      </question>
      <question id="1" text="Where did they look at the magazine?" type="commonsense">
        <answer correct="False" id="0" text="In the car park" />
        <answer correct="True" id="1" text="In the waiting room" />
      </question>
      <question id="2" text="How did they probably feel on leaving?" type="commonsense">
        <answer correct="False" id="0" text="Furious" />
        <answer correct="True" id="1" text="Relieved" />
      </question>
      <question id="3" text="When was the checkup?" type="text">
        <answer correct="True" id="0" text="On Friday" />
        <answer correct="False" id="1" text="On Tuesday" />
      </question>
    </questions>
  </instance>
</data>
