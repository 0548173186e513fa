<?xml version="1.0" encoding="UTF-8"?>
<data>
  <instance id="0" scenario="making a salad">
    <text>It was too hot to cook, so I made a salad for supper. I picked a lettuce from the garden and rinsed the leaves in the sink. With a sharp knife I began to slice a cucumber and two tomatoes. I shook oil and lemon juice together in a jar and poured the dressing over the bowl. My husband laid the table outside, and we each ate a large helping with some bread.</text>
    <questions>
      <question id="0" text="Where did the lettuce come from?" type="text">
        <answer correct="False" id="0" text="The market" />
        <answer correct="True" id="1" text="The garden" />
      </question>
      <question id="1" text="Why did they rinse the leaves?" type="commonsense">
        <answer correct="True" id="0" text="To remove dirt" />
        <answer correct="False" id="1" text="To warm them up" />
      </question>
      <question id="2" text="What did they eat the salad with?" type="commonsense">
        <answer correct="True" id="0" text="Forks" />
        <answer correct="False" id="1" text="Straws" />
        <answer correct="False" id="2" text="Ladles" />
      </question>
      <question id="3" text="Why did they choose salad?" type="text">
        <answer correct="True" id="0" text="It was too hot to cook" />
        <answer correct="False" id="1" text="The oven was broken" />
      </question>
    </questions>
  </instance>
  <instance id="1" scenario="catching a train">
    <text>I went to visit my sister by train last weekend. At the station I bought a ticket from the machine and checked the board to find my platform. The train was crowded, but I got a seat in the last carriage and lifted my suitcase onto the rack. I watched the fields go by and ate an orange. The journey took two hours, and my sister was waving when I stepped off.</text>
    <questions>
      <question id="0" text="Whom did they visit?" type="text">
        <answer correct="True" id="0" text="Their sister" />
        <answer correct="False" id="1" text="Their grandfather" />
      </question>
      <question id="1" text="What was probably in the suitcase?" type="commonsense">
        <answer correct="True" id="0" text="Clothes" />
        <answer correct="False" id="1" text="Bricks" />
      </question>
      <question id="2" text="Where did they buy the ticket?" type="text">
        <answer correct="False" id="0" text="From a guard" />
        <answer correct="True" id="1" text="From a machine" />
      </question>
      <question id="3" text="What did they do before eating the orange?" type="commonsense">
        <answer correct="True" id="0" text="Peeled it" />
        <answer correct="False" id="1" text="Boiled it" />
      </question>
      <question id="4" text="How long was the journey?" type="text">
        <answer correct="True" id="0" text="Two hours" />
        <answer correct="False" id="1" text="Six hours" />
      </question>
    </questions>
  </instance>
  <instance id="2" scenario="mowing the lawn">
    <text>A week of rain had made the grass grow past my ankles. Once it was dry, I wheeled the mower out of the shed and collected the toys lying on the lawn. I walked up and down in straight lines, stopping twice to empty the box. The engine made so much noise that I missed a phone call. When I had cut the last strip, I tidied the edges and sat down with a cold drink.</text>
    <questions>
      <question id="0" text="How often did they empty the box?" type="text">
        <answer correct="False" id="0" text="Once" />
        <answer correct="False" id="1" text="Four times" />
        <answer correct="True" id="2" text="Twice" />
      </question>
      <question id="1" text="Why did they collect the toys?" type="commonsense">
        <answer correct="True" id="0" text="So the mower would not hit them" />
        <answer correct="False" id="1" text="So they could sell them next door" />
      </question>
      <question id="2" text="What was in the box?" type="commonsense">
        <answer correct="False" id="0" text="Old toys" />
        <answer correct="True" id="1" text="Cut grass" />
      </question>
      <question id="3" text="Why did they miss the call?" type="text">
        <answer correct="False" id="0" text="They were asleep" />
        <answer correct="True" id="1" text="The engine was noisy" />
      </question>
    </questions>
  </instance>
  <instance id="3" scenario="sewing on a button">
    <text>As I was leaving the house, a button fell off my coat and rolled under the table. I found it and took out the tin where I keep my needle and thread. It took three tries to get the black thread through the eye. I began to sew, passing the needle through each hole several times. Then I tied a knot, snipped the end with scissors, and hurried out to meet my friend.</text>
    <questions>
      <question id="0" text="Where did the button roll?" type="text">
        <answer correct="True" id="0" text="Under the table" />
        <answer correct="False" id="1" text="Behind the door" />
      </question>
      <question id="1" text="Why did they tie a knot?" type="commonsense">
        <answer correct="True" id="0" text="To hold the stitches" />
        <answer correct="False" id="1" text="To mark the date" />
      </question>
      <question id="2" text="What colour was the thread?" type="text">
        <answer correct="True" id="0" text="Black" />
        <answer correct="False" id="1" text="Red" />
        <answer correct="False" id="2" text="White" />
        <answer correct="False" id="3" text="Brown" />
      </question>
      <question id="3" text="Why did they hurry?" type="commonsense">
        <answer correct="False" id="0" text="The coat was too small" />
        <answer correct="True" id="1" text="The repair had delayed them" />
      </question>
    </questions>
  </instance>
  <instance id="4" scenario="making the bed">
    <text>Every Sunday I put fresh sheets on my bed. Today I pulled off the old ones and dropped them in the laundry basket. I took a clean cotton sheet from the cupboard and stretched it over the mattress, tucking in each corner. The quilt was harder, and I had to shake it several times to get it into its cover. Last of all I plumped up my pillow. I always sleep well on Sundays.</text>
    <questions>
      <question id="0" text="Which part was harder?" type="text">
        <answer correct="False" id="0" text="The pillow" />
        <answer correct="True" id="1" text="The quilt" />
      </question>
      <question id="1" text="What will happen to the old sheets?" type="commonsense">
        <answer correct="False" id="0" text="They will be painted" />
        <answer correct="True" id="1" text="They will be washed" />
      </question>
      <question id="2" text="Which room were they in?" type="commonsense">
        <answer correct="False" id="0" text="The garage" />
        <answer correct="True" id="1" text="The bedroom" />
        <answer correct="False" id="2" text="The kitchen" />
        <answer correct="False" id="3" text="The bathroom" />
      </question>
    </questions>
  </instance>
  <instance id="5" scenario="wrapping a present">
    <text>My friend was moving to a new flat, so I bought her a glass vase as a present. At home I peeled off the price label and put the vase in a box. I unrolled some striped paper on the table and used scissors to cut a piece large enough. I folded the ends neatly and stuck them down with tape. After I had tied a ribbon into a bow, I wrote her a short card.</text>
    <questions>
      <question id="0" text="What was the present?" type="text">
        <answer correct="False" id="0" text="A clock" />
        <answer correct="True" id="1" text="A vase" />
      </question>
      <question id="1" text="Why did they remove the label?" type="commonsense">
        <answer correct="False" id="0" text="To use it as tape" />
        <answer correct="True" id="1" text="To hide the cost" />
      </question>
      <question id="2" text="What will the friend put in the present?" type="commonsense">
        <answer correct="True" id="0" text="Flowers" />
        <answer correct="False" id="1" text="Shoes" />
      </question>
      <question id="3" text="What pattern did the paper have?" type="text">
        <answer correct="False" id="0" text="Dots" />
        <answer correct="True" id="1" text="Stripes" />
        <answer correct="False" id="2" text="Stars" />
      </question>
    </questions>
  </instance>
</data>
